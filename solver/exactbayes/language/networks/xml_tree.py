"""XML as a tree of elements that know their place. No entity is ever expanded and no other file is opened."""

import re
from dataclasses import dataclass, field
from xml.parsers import expat

from exactbayes import limits
from exactbayes.errors import InputError, LimitError, Source, Span
from exactbayes.language.networks.network_builder import Cells


@dataclass(slots=True)
class XmlElement:
    """An element, with its tag and the names of its attributes in lower case."""

    tag: str
    attributes: dict[str, str]
    span: Span
    children: list["XmlElement"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["XmlElement"]:
        return [child for child in self.children if child.tag in tags]

    def optional(self, tag: str) -> "XmlElement":
        """The one child with this tag, or an empty one in its place."""
        found = self.all(tag)
        if len(found) > 1:
            raise InputError(f"`<{self.tag}>` has more than one `<{tag}>`", found[1].span)
        return found[0] if found else XmlElement(tag, {}, self.span)

    def one(self, tag: str) -> "XmlElement":
        if not self.all(tag):
            raise InputError(f"this `<{self.tag}>` has no `<{tag}>`", self.span)
        return self.optional(tag)

    def cells(self) -> Cells:
        return Cells(self.text.replace(",", " ").split(), lambda _: self.span)


def parse(source: Source, *roots: str) -> XmlElement:
    """The document's element, which must have one of these tags."""
    parser = expat.ParserCreate()
    parser.buffer_text = parser.specified_attributes = True
    open_elements = [XmlElement("file", {}, Span(source))]

    def here(width: int = 1) -> Span:
        return Span(source, parser.CurrentLineNumber, parser.CurrentColumnNumber + 1, width)

    def start(tag: str, attributes: dict[str, str]) -> None:
        if len(open_elements) > limits.NESTING:
            raise LimitError(f"this XML nests deeper than the limit of {limits.NESTING} levels", here())
        element = XmlElement(
            tag.lower(), {name.lower(): value for name, value in attributes.items()}, here(len(tag) + 1)
        )
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise InputError(f"the XML entity `{name}` is not expanded", here(), "write its text in its place")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_elements.pop()
    parser.CharacterDataHandler = lambda text: open_elements[-1].pieces.append(text)
    parser.CommentHandler = lambda _: open_elements[-1].pieces.append(" ")
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    # The text is decoded already, and JavaBayes wrote a declaration that is not well-formed.
    text = re.sub(r"(?i)\A\s*<\?xml[^>]*>", lambda match: re.sub(r".", " ", match[0]), source.text)
    try:
        parser.Parse(text, True)
    except expat.ExpatError as error:
        span = Span(source, error.lineno, error.offset + 1)
        raise InputError(f"this is not well-formed XML: {expat.ErrorString(error.code)}", span) from None
    document = open_elements[0]
    return next(iter(document.all(*roots)), None) or document.one(roots[0])
