"""The studio: one local web page to see, correct, retrain and push. `page/` is its front end, and `api/` serves it."""
