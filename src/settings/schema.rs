//! A JSON Schema for the settings file, for editors. It accepts all that inspan writes; inspan itself checks more.

use serde_json::{Value, json};

use super::VERSION;
use super::spec::{Spec, Specs, Type};

const WORD: &str = r"[A-Za-z0-9._+:/@\[\]][A-Za-z0-9._+:/@\[\]-]*";

pub fn of(specs: &Specs) -> Value {
    let mut schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "inspan settings",
        "type": "object",
        "required": ["version"],
        "properties": { "version": { "description": "The format of this file.", "const": VERSION } },
    });
    for (key, spec) in specs {
        let slot = key.split('.').fold(&mut schema, |parent, name| {
            parent["type"] = "object".into();
            &mut parent["properties"][name]
        });
        *slot = setting(spec);
    }
    schema
}

fn setting(spec: &Spec) -> Value {
    let mut schema = match spec.kind {
        Type::Boolean => json!({ "type": "boolean" }),
        Type::Number => json!({ "type": "number", "minimum": spec.min, "maximum": spec.max }),
        Type::Integer => json!({ "type": "integer", "minimum": spec.min, "maximum": spec.max }),
        Type::Choice => json!({ "enum": spec.choices }),
        Type::Text => json!({ "type": "string" }),
        Type::Servers => json!({ "type": "object", "additionalProperties": {
            "type": "object",
            "additionalProperties": false,
            "properties": {
                "command": { "type": "array", "items": text(Type::Line) },
                "url": text(Type::Url),
                "env": { "type": "array", "items": text(Type::Word) },
                "timeout": { "type": "integer", "minimum": 0 },
            },
        } }),
        Type::Skills => json!({ "type": "object", "additionalProperties": {
            "type": "object",
            "additionalProperties": text(Type::Paths),
        } }),
        kind if kind.is_list() => json!({ "type": "array", "items": text(kind) }),
        kind => text(kind),
    };
    schema["description"] = spec.description.as_str().into();
    schema["default"] = spec.default.clone();
    schema.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
    schema
}

fn text(kind: Type) -> Value {
    let pattern = match kind {
        Type::Word | Type::Words => &format!("^{WORD}$"),
        Type::Model => &format!("^({WORD}/.+)?$"),
        Type::Url => r"^[Hh][Tt][Tt][Pp][Ss]?:\S+$",
        Type::Cron => r"^\S+( \S+){4}$",
        Type::Paths => r"^[^/\\~]([^:].*)?$",
        _ => r"^[^\r\n]*$",
    };
    json!({ "type": "string", "pattern": pattern })
}
