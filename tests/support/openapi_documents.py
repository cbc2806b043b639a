"""Small builders of OpenAPI documents."""

import random

TEXT = {"type": "string"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def carrying(schema, media_type="application/json"):
    return {"required": True, "content": {media_type: {"schema": schema}}}


def document(paths, schemas=None, **more):
    components = {"schemas": schemas or {}, "securitySchemes": more.pop("schemes", {})}
    head = {"openapi": "3.1.0", "info": {"title": "Shop"}}
    return head | {"paths": paths, "components": components} | more


def tangled(resources):
    """About 3 kB for each resource, and every schema leads to nearly every other."""
    chance = random.Random(1)
    schemas, paths = {}, {}
    for n in range(resources):
        fields = {
            f"field{i}": TEXT | {"description": f"Field {i} of thing {n}, as the shop keeps it"}
            for i in range(22)
        }
        links = {f"link{i}": ref(f"Thing{chance.randrange(resources)}") for i in range(4)}
        schemas[f"Thing{n}"] = {
            "type": "object",
            "required": ["field0"],
            "properties": fields | links,
        }
        answers = {"responses": {"200": carrying(ref(f"Thing{n}"))}}
        paths[f"/things{n}/{{id}}"] = {
            "parameters": [{"name": "id", "in": "path", "schema": {"type": "integer"}}],
            "get": {"operationId": f"get{n}", **answers},
            "put": {"operationId": f"put{n}", "requestBody": carrying(ref(f"Thing{n}")), **answers},
        }
    return document(paths, schemas)
