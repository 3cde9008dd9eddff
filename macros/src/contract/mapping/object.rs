//! Objects, which become structs or maps.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::mapper::{Context, Mapper};
use super::model::{Constant, Fallback, Field, Literal, Shape, Struct, Type};
use super::schema::{self, Parts};
use super::{MAX_BRANCHES, MAX_TEXT_BYTES, names};

/// Keywords that may bring in properties which `properties` does not list.
const CONDITIONAL: [&str; 5] = ["patternProperties", "then", "else", "dependentSchemas", "dependencies"];

impl<'a> Mapper<'a, '_> {
    pub(super) fn object(&mut self, parts: &Parts<'a>, context: &Context<'a>) -> Result<Type, Fallback> {
        if !parts.has_properties() {
            let is_closed = parts.all("additionalProperties").any(schema::is_never);
            match self.extra(parts, &context.name) {
                None if is_closed => {}
                values => return Ok(Type::Map(Box::new(values.unwrap_or(Type::Json(Fallback::Any))))),
            }
        }
        let fields = self.fields(parts, &context.name)?;
        Ok(self.define(context, Shape::Struct(fields)))
    }

    pub(super) fn fields(&mut self, parts: &Parts<'a>, name: &str) -> Result<Struct<'a>, Fallback> {
        let maps = || parts.all("properties").filter_map(Value::as_object);
        let lists = || parts.all("required").map(schema::list);
        let (listed, required) = (maps().map(|map| map.len()).sum(), lists().map(<[_]>::len).sum());
        self.charge(usize::max(listed, required))?;
        let listed = maps().flatten().map(|(key, _)| key.as_str());
        if listed.chain(lists().flatten().filter_map(Value::as_str)).any(|key| key.len() > MAX_TEXT_BYTES) {
            return Err(Fallback::TooLarge);
        }

        let mut properties = BTreeMap::new();
        for (key, property) in maps().flatten() {
            let known: &mut &Value = properties.entry(key.as_str()).or_insert(property);
            // A part of an `allOf` often narrows a property of another, such as a tag.
            if !schema::constrains_type(known) || schema::constant(property).is_some() {
                *known = property;
            }
        }
        let mut required = BTreeSet::new();
        let mut keys: Vec<_> = lists().flatten().filter_map(Value::as_str).collect();
        keys.retain(|key| required.insert(*key));
        keys.extend(properties.keys().filter(|key| !required.contains(*key)));

        let mut found = Struct::default();
        for key in keys {
            let property = properties.get(key).copied().unwrap_or(&Value::Bool(true));
            self.property(key, property, required.contains(key), name, &mut found);
        }
        found.extra = self.extra(parts, name);
        let keys: Vec<_> = found.fields.iter().map(|field| field.key).collect();
        for (field, name) in found.fields.iter_mut().zip(names::fields(&keys, found.extra.is_some())) {
            field.name = name;
        }
        Ok(found)
    }

    fn property(
        &mut self,
        key: &'a str,
        property: &'a Value,
        is_required: bool,
        owner: &str,
        found: &mut Struct<'a>,
    ) {
        if schema::is_never(property) && !is_required {
            return;
        }
        let target = schema::follow(self.root, property).map_or(property, |(target, _)| target);
        let default = schema::default(property).or_else(|| schema::default(target));
        // Pydantic gives a tag a default, and so does not list it as required. Its server still needs the tag.
        if let Some(value) = schema::constant(target).filter(|_| !schema::is_nullable(property))
            && (is_required || default.and_then(Literal::of) == Some(value))
        {
            found.constants.push(Constant { key, value, is_required });
            return;
        }
        let ty = match self.map(property, names::nested(owner, key)) {
            // Omitting it means null, so one `Option` is enough.
            Type::Nullable(inner) if !is_required && default == Some(&Value::Null) => *inner,
            ty => ty,
        };
        let description = schema::description(property).or_else(|| schema::description(target));
        found.fields.push(Field { name: String::new(), key, description, default, is_required, ty });
    }

    /// The type of the properties that are not listed. A schema without `additionalProperties` allows
    /// them, but its author nearly always intends none, and a misspelt argument should not compile. So it
    /// gives `None`.
    fn extra(&mut self, parts: &Parts<'a>, owner: &str) -> Option<Type> {
        let mut branches = parts.branches().iter().take(MAX_BRANCHES);
        if parts.has_any(&CONDITIONAL) || branches.any(schema::constrains_type) {
            return Some(Type::Json(Fallback::Unsupported));
        }
        let extra = parts.get("additionalProperties").or_else(|| parts.get("unevaluatedProperties"))?;
        (!schema::is_never(extra)).then(|| self.map_values(extra, names::nested(owner, "value")))
    }
}
