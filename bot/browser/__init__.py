"""The study as web pages. They work as plain HTML, and a script improves them."""
