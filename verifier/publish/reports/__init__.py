"""Views of exhibits and collections for people: HTML, Markdown and CSV. None of them is evidence.

Import from the modules, as in `verifier.publish.reports.markdown.markdown_summary`: only HTML should wait for Jinja2
to load.
"""
