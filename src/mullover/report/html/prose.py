"""A model's Markdown as HTML. Tags come from the parser alone, and take nothing from the text."""

from markdown_it.tree import SyntaxTreeNode
from markupsafe import Markup

from mullover.report import prose

_FORMS = {"text": "{}", "code": "<code>{}</code>", "bold": "<strong>{}</strong>"}


def render(text: str) -> Markup:
    return Markup().join(map(_node, prose.blocks(text)))


def _node(node: SyntaxTreeNode) -> Markup:
    if node.type == "inline":
        return _spans(node.content)
    if node.type in ("fence", "code_block"):
        return Markup("<pre>{}</pre>").format(node.content.removesuffix("\n"))
    inside = Markup().join(map(_node, node.children))
    if node.type == "ordered_list":
        return Markup('<ol start="{}">{}</ol>').format(node.attrs.get("start", 1), inside)
    return Markup("<{0}>{1}</{0}>").format("h3" if node.type == "heading" else node.tag, inside)


def _spans(text: str) -> Markup:
    return Markup().join(
        Markup(_FORMS[kind]).format(_spans(inside) if kind == "bold" else inside)
        for kind, inside in prose.spans(text)
    )
