"""Self-contained HTML pages: `page` fills a template, `figures` draws plots, `planes` pictures a point in a scan."""
