from pydantic import ValidationError


def first_fault(error: ValidationError) -> str:
    """What is wrong with some data, as `key: problem`."""
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
