"""What the commands show. Each has a module that builds a `document.Report`; the other modules draw its parts."""
