"""Teaching the locator where things are, from pictures that are composed out of the gallery's photos."""
