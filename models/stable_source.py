"""Write a syntax tree as the same text on every Python. `ast.unparse` quotes f-strings differently in each.

The spelling is that of Python 3.11.
"""

import ast

_QUOTES = ("'", '"', '"""', "'''")


def _escaped(character: str) -> str:
    if character in "{}":
        return 2 * character
    is_plain = character.isprintable() and character != "\\"
    return character if is_plain else character.encode("unicode_escape").decode()


def _piece(node: ast.expr | None) -> str:
    """Return what stands between an f-string's quotes for one of its parts."""
    if isinstance(node, ast.Constant):
        return "".join(map(_escaped, str(node.value)))
    if isinstance(node, ast.JoinedStr):
        return "".join(map(_piece, node.values))
    assert isinstance(node, ast.FormattedValue)
    field = stable_source(node.value)
    if isinstance(node.value, ast.Lambda | ast.IfExp):
        field = f"({field})"
    if field.startswith("{"):
        field = f" {field}"
    if node.conversion > 0:
        field += f"!{chr(node.conversion)}"
    if node.format_spec:
        field += f":{_piece(node.format_spec)}"
    return f"{{{field}}}"


class _SpellFStrings(ast.NodeTransformer):
    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.Name:
        pieces = list(map(_piece, node.values))
        body = "".join(pieces)
        unused = [quote for quote in _QUOTES if quote not in body] or _QUOTES
        last_quote = next((piece[-1] for piece in reversed(pieces) if piece.endswith(_QUOTES)), None)
        quote = min(unused, key=lambda quote: quote[0] == last_quote)
        return ast.Name(f"f{quote}{body}{quote}")  # a name is written as it is


def stable_source(tree: ast.AST) -> str:
    """It changes the tree."""
    return ast.unparse(_SpellFStrings().visit(tree))
