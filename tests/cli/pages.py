"""What the tests of gpuctl's reports share."""

from html.parser import HTMLParser
from pathlib import Path

HOSTILE_NAME = '=1+1,"<script>alert(1)</script>\x1b[2J\n\u009b'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(Path(path).read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes |= dict(attrs).keys()

    def handle_data(self, data):
        self.text += data
