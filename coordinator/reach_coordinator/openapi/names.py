"""Legal, distinct names that stay the same from one import to the next."""

import re
from collections import Counter
from collections.abc import Sequence

from reach_contracts.payloads import fingerprint
from reach_coordinator.openapi.document import Operation


def legal(text: str, limit: int = 150) -> str:
    """One word of at most `limit` bytes."""
    return re.sub(r"[^\w-]+", "_", text).strip("_").encode()[:limit].decode(errors="ignore")


def distinct(name: str, identity: str) -> str:
    return f"{name}_{fingerprint(identity)[:8]}"


def name_tools(prefix: str, operations: Sequence[Operation]) -> dict[str, Operation]:
    """Namesakes are all marked, not numbered, so a grant never slides to another operation."""
    names = [
        legal(str(each.spec.get("operationId") or "")) or _from_route(each) for each in operations
    ]
    uses = Counter(names)
    return {
        f"{prefix}.{name if uses[name] == 1 else distinct(name, str(operation))}": operation
        for name, operation in zip(names, operations, strict=True)
    }


def _from_route(operation: Operation) -> str:
    return legal(f"{operation.method.lower()} {operation.path.replace('{', 'by ')}")
