"""Telling things from what is behind them: in one picture, and over a fixed camera's frames."""
