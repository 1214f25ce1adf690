"""`python -m edge_agent` is `falcn-agent`."""

from edge_agent.commands import main

raise SystemExit(main())
