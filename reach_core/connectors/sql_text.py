"""Reading SQL without running it: its named parameters, and whether it only reads."""

import re
from functools import lru_cache

from reach_contracts.errors import ToolError

# Text, comments and casts come first, so that a colon within them is passed over.
_PARAMETER = re.compile(
    r"""
      \b[eE]'(?:[^'\\]|\\.|'')*' | '[^']*' | "[^"]*"
    | (?P<quote>\$(?:[^\W\d]\w*)?\$).*?(?P=quote)
    | --[^\n]* | /\*.*?\*/ | ::
    | (?<![\w\])]):(?P<name>[^\W\d]\w*)
    """,
    re.VERBOSE | re.DOTALL,
)
# A read-only transaction lets these act, or run SQL that is hidden in text. The last choice is a
# name spelt with escapes.
_ACTING_FUNCTION = re.compile(
    r"pg_(terminate|cancel)_backend|pg_(try_)?advisory_\w+|pg_(read|ls|stat_reset|logical)\w*"
    r"|pg_notify|set_config|nextval|setval|dblink\w*|lo_(import|export|creat|create|put|unlink)"
    r"|(query|cursor)_to_xml\w*|ts_stat|ts_rewrite|.*\\.*",
    re.IGNORECASE | re.DOTALL,
)


@lru_cache(1000)
def numbered(statement: str) -> tuple[str, tuple[str, ...]]:
    """The statement with `$1`, `$2`... for its `:name`s, and those names in order."""
    numbers: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        name = match["name"]
        return f"${numbers.setdefault(name, len(numbers) + 1)}" if name else match[0]

    return _PARAMETER.sub(number, statement), tuple(numbers)


def why_not_a_read(query: str) -> str | None:
    """What makes `query` more than a read, if anything. It goes by syntax, so text stays text."""
    import sqlglot
    from sqlglot import exp

    try:
        parsed = sqlglot.parse(query, read="postgres")
    except (sqlglot.errors.SqlglotError, RecursionError) as error:
        problem = str(error).partition("\n")[0]
        raise ToolError("invalid_arguments", f"the query cannot be parsed: {problem}") from None
    statements = [each for each in parsed if each and not isinstance(each, exp.Semicolon)]
    if len(statements) != 1:
        return f"it holds {len(statements)} statements"
    if not isinstance(statements[0], exp.Query | exp.Values):
        return "it is not a SELECT"
    for node in statements[0].walk():
        if isinstance(node, exp.DML | exp.DDL | exp.Command | exp.Into | exp.Lock):
            return f"it uses {node.key.upper()}"
        # Identifiers too, because PostgreSQL reads `(value).name` as a call.
        if isinstance(node, exp.Anonymous | exp.Identifier) and _ACTING_FUNCTION.fullmatch(
            node.name
        ):
            return f"it calls {node.name}"
    return None
