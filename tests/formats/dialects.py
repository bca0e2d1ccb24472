"""Each way in which a serving stack may send the same records."""

import json
from base64 import b64encode
from dataclasses import dataclass
from uuid import UUID

from tests.support.registry import Registry, avro_bytes, framed

INPUTS = ["age", "income", "amount", "country"]
CLASSES = ["late", "repaid"]
GUID = UUID(int=0xABCDEF)
SCHEMA = {
    "type": "record",
    "name": "Loan",
    "fields": [
        {"name": name, "type": ["null", kind]}
        for name, kind in {
            "id": "string",
            "time": "string",
            "age": "long",
            "income": "double",
            "amount": "double",
            "country": "string",
            "prediction": "string",
            "confidence": "double",
        }.items()
    ],
}


@dataclass
class Dialect:
    settings: dict
    encode: callable  # a request's id and its records -> messages, each a value or a value and its headers

    def messages(self, records, rows_a_request):
        """Each as its bytes and its headers."""
        served = [{name: value for name, value in record.items() if name != "label"} for record in records]
        requests = [served[start : start + rows_a_request] for start in range(0, len(served), rows_a_request)]
        messages = [message for number, rows in enumerate(requests) for message in self.encode(f"q{number}", rows)]
        pairs = [message if isinstance(message, tuple) else (message, []) for message in messages]
        return [(value if isinstance(value, bytes) else json.dumps(value).encode(), about) for value, about in pairs]

    def set_up(self, folder, registry):
        """Make the folder's model read this dialect."""
        settings = self.settings | ({"registry": {"url": registry.url}} if "registry" in self.settings else {})
        folder.edit(lambda model: model.update(messages=settings))


def avro_registry():
    registry = Registry()
    registry.serve("/schemas/ids/7", SCHEMA)
    registry.serve(f"/schemas/guids/{GUID}", SCHEMA)
    return registry


def inputs(record):
    return {name: record[name] for name in INPUTS}


def outputs(record):
    return {name: record[name] for name in ("prediction", "confidence")}


def chances(record):
    return [record["confidence"] if name == record["prediction"] else 1 - record["confidence"] for name in CLASSES]


def without_outputs(record):
    return {name: value for name, value in record.items() if name not in outputs(record)}


def each(shape):
    return lambda _, records: [shape(record) for record in records]


def cloud_events(request, response, separator):
    def encode(request_id, records):
        attributes = {"id": request_id, "time": records[0]["time"], "specversion": "1.0"}
        events = [("request", request(records)), ("response", response(records))]
        typed = [(attributes | {"type": f"org.kubeflow.serving.inference.{kind}"}, body) for kind, body in events]
        if separator == "data":
            return [about | {"data": body} for about, body in typed]
        if separator == "data_base64":
            return [about | {"data_base64": b64encode(json.dumps(body).encode()).decode()} for about, body in typed]
        return [
            (body, [(f"ce{separator}{key}", text.encode()) for key, text in about.items()]) for about, body in typed
        ]

    return encode


def v1_lists(records):
    return {"instances": [list(inputs(record).values()) for record in records]}


def v1_objects(records):
    return {"instances": [inputs(record) for record in records]}


def v1_chances(records):
    return {"predictions": [chances(record) for record in records]}


def tensors(side, columns):
    return {
        side: [
            {"name": name, "shape": [len(data)], "datatype": "BYTES", "data": data} for name, data in columns.items()
        ]
    }


def v2_named(side, part):
    return lambda records: tensors(side, {name: [record[name] for record in records] for name in part(records[0])})


def v2_matrix(side, values):
    def encode(records):
        data = [value for record in records for value in values(record)]
        return {side: [{"name": f"{side}-0", "shape": [len(records), len(data) // len(records)], "data": data}]}

    return encode


KSERVE = {"format": "kserve", "classes": CLASSES}
NESTED = {name: f"request.features.{name}" for name in INPUTS} | {
    "prediction": "answers[0].prediction",
    "confidence": "answers.0.confidence",
}

DIALECTS = {
    "flat": Dialect({}, each(dict)),
    "nested": Dialect(
        {"paths": NESTED},
        each(
            lambda record: {
                "id": record["id"],
                "time": record["time"],
                "request": {"features": inputs(record)},
                "answers": [outputs(record)],
            }
        ),
    ),
    "list of objects": Dialect({"rows": "$"}, lambda _, records: [records]),
    "parallel lists": Dialect(
        {"rows": "instances", "paths": {"prediction": "out.classes", "confidence": "out.sure"}},
        lambda request_id, records: [
            v1_lists(records)
            | {"id": request_id, "time": records[0]["time"]}
            | {
                "out": {
                    "classes": [row["prediction"] for row in records],
                    "sure": [row["confidence"] for row in records],
                }
            }
        ],
    ),
    "probabilities in a list": Dialect(
        {"probabilities": "chances", "classes": CLASSES},
        each(lambda record: without_outputs(record) | {"chances": chances(record)}),
    ),
    "probabilities in an object": Dialect(
        {"probabilities": "out.chances"},
        each(
            lambda record: (
                without_outputs(record) | {"out": {"chances": dict(zip(CLASSES, chances(record), strict=True))}}
            )
        ),
    ),
    "probabilities in columns": Dialect(
        {"probabilities": "p_*", "classes": CLASSES},
        each(lambda record: without_outputs(record) | dict(zip(["p_late", "p_repaid"], chances(record), strict=True))),
    ),
    "separate events": Dialect(
        {"separate_events": True},
        lambda _, records: [
            *map(without_outputs, records),
            *({"id": record["id"]} | outputs(record) for record in records),
        ],
    ),
    "kserve v1 over http": Dialect(KSERVE, cloud_events(v1_lists, v1_chances, "-")),
    "kserve v1 in kafka": Dialect(
        KSERVE, cloud_events(v1_objects, lambda records: {"predictions": list(map(outputs, records))}, "_")
    ),
    "kserve v2 named": Dialect(KSERVE, cloud_events(v2_named("inputs", inputs), v2_named("outputs", outputs), "data")),
    "kserve v2 matrix": Dialect(
        KSERVE,
        cloud_events(
            v2_matrix("inputs", lambda record: inputs(record).values()), v2_matrix("outputs", chances), "data_base64"
        ),
    ),
    "avro": Dialect({"registry": None}, each(lambda record: framed(7, avro_bytes(SCHEMA, record)))),
    "avro with a guid": Dialect(
        {"registry": None},
        each(lambda record: (avro_bytes(SCHEMA, record), [("__value_schema_id", b"\1" + GUID.bytes)])),
    ),
}
