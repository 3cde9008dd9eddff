//! Walks one schema. Each subschema is mapped once, however many `$ref`s lead to it.

use std::collections::HashMap;
use std::ptr;

use serde_json::Value;

use super::model::{Content, Fallback, Item, Literal, Shape, Struct, Type, Variant};
use super::schema::{self, Parts};
use super::{ITEM_COST, Integers, MAX_DEPTH, MAX_WORK, names};

pub(super) struct Mapper<'a, 'm> {
    pub root: &'a Value,
    /// The prefix of each type's name.
    prefix: &'static str,
    integers: Integers,
    items: &'m mut Vec<Item<'a>>,
    visits: HashMap<*const Value, Visit>,
    work_left: usize,
    depth: usize,
    /// The greatest depth under the schema that is being mapped.
    deepest: usize,
}

enum Visit {
    /// Being mapped. If a subschema refers back to it, its index in `items` is reserved early and kept here.
    InProgress(Option<usize>),
    Done {
        ty: Type,
        height: usize,
    },
}

/// The schema that is being mapped, and how to name its type.
#[derive(Clone)]
pub(super) struct Context<'a> {
    /// What to call the type, if it needs a name.
    pub name: String,
    pub schema: &'a Value,
    /// Whether the type stands for all of `schema`, and not only for one of its alternatives.
    pub is_whole_schema: bool,
}

impl<'a, 'm> Mapper<'a, 'm> {
    pub(super) fn new(
        root: &'a Value,
        prefix: &'static str,
        integers: Integers,
        items: &'m mut Vec<Item<'a>>,
    ) -> Self {
        let visits = HashMap::new();
        Mapper { root, prefix, integers, items, visits, work_left: MAX_WORK, depth: 0, deepest: 0 }
    }

    /// Arguments are always a struct, because it is also the tool's marker.
    pub(super) fn arguments(mut self) {
        let index = self.reserve();
        let fields = schema::follow(self.root, self.root).and_then(|(schema, _)| {
            // A tool without a schema takes no arguments.
            if !schema.is_object() && !schema.is_null() {
                return Err(Fallback::Any);
            }
            self.visits.insert(ptr::from_ref(schema), Visit::InProgress(Some(index)));
            self.fields(&Parts::of(self.root, schema)?, "")
        });
        let untyped = |reason| Struct { extra: Some(Type::Json(reason)), ..Struct::default() };
        self.items[index].shape = Shape::Struct(fields.unwrap_or_else(untyped));
    }

    pub(super) fn result(mut self) -> Type {
        self.map(self.root, self.prefix.to_owned())
    }

    pub(super) fn map(&mut self, schema: &'a Value, name: String) -> Type {
        let ty = schema::follow(self.root, schema).and_then(|(target, defined_as)| {
            self.visit(target, defined_as.map_or(name, |name| names::nested(self.prefix, &name)))
        });
        let ty = ty.unwrap_or_else(Type::Json);
        if schema::is_nullable(schema) { ty.nullable() } else { ty }
    }

    /// A `BTreeMap` takes the compiler about twice as deep as a `Vec`, so it counts as two levels.
    pub(super) fn map_values(&mut self, schema: &'a Value, name: String) -> Type {
        self.depth += 1;
        let ty = self.map(schema, name);
        self.depth -= 1;
        ty
    }

    fn visit(&mut self, schema: &'a Value, name: String) -> Result<Type, Fallback> {
        let address = ptr::from_ref(schema);
        match self.visits.get(&address) {
            Some(Visit::InProgress(_)) => return Ok(Type::Item(self.item_index(schema))),
            Some(Visit::Done { height, .. }) if self.depth + height > MAX_DEPTH => {
                return Err(Fallback::TooDeep);
            }
            Some(Visit::Done { ty, height }) => {
                self.deepest = self.deepest.max(self.depth + height);
                return Ok(ty.clone());
            }
            None if self.depth >= MAX_DEPTH => return Err(Fallback::TooDeep),
            None => self.visits.insert(address, Visit::InProgress(None)),
        };

        self.depth += 1;
        let deepest_outside = std::mem::replace(&mut self.deepest, self.depth);
        let context = Context { name, schema, is_whole_schema: !schema::is_nullable(schema) };
        let mut ty = self.shape(&context).unwrap_or_else(Type::Json);
        if schema::is_nullable(schema) {
            ty = ty.nullable();
        }
        if let Some(&Visit::InProgress(Some(index))) = self.visits.get(&address)
            && self.items[index].name.is_empty()
        {
            ty = self.wrap_in_enum(ty, &context);
        }
        self.depth -= 1;
        self.visits.insert(address, Visit::Done { ty: ty.clone(), height: self.deepest - self.depth });
        self.deepest = self.deepest.max(deepest_outside);
        Ok(ty)
    }

    fn shape(&mut self, context: &Context<'a>) -> Result<Type, Fallback> {
        let parts = Parts::of(self.root, context.schema)?;
        if let Some(values) = parts.iter().find_map(schema::values)
            && let Some(ty) = self.enumeration(values, context)?
        {
            return Ok(ty);
        }
        if !parts.has_properties()
            && let Some(ty) = self.union(parts.branches(), context)?
        {
            return Ok(ty);
        }
        match parts.get("type") {
            Some(Value::Array(kinds)) => self.kinds(kinds, &parts, context),
            Some(kind) => self.kind(kind.as_str().unwrap_or_default(), &parts, context),
            None if parts.has_any(&["properties", "additionalProperties"]) => self.object(&parts, context),
            None if parts.has_any(&["items", "prefixItems"]) => self.kind("array", &parts, context),
            None if parts.has_any(&["not", "if", "const", "enum", "$dynamicRef"]) => {
                Err(Fallback::Unsupported)
            }
            None if context.schema.is_object() || *context.schema == true => Err(Fallback::Any),
            None => Err(Fallback::Unsupported),
        }
    }

    /// The type for one value of `type`.
    pub(super) fn kind(
        &mut self,
        kind: &str,
        parts: &Parts<'a>,
        context: &Context<'a>,
    ) -> Result<Type, Fallback> {
        Ok(match kind {
            "null" => Type::Null,
            "boolean" => Type::Boolean,
            "integer" => Type::Integer(self.integers.type_of(parts)),
            "number" => Type::Number,
            "string" => Type::String,
            "object" => self.object(parts, context)?,
            "array" => Type::List(Box::new(match parts.get("items") {
                _ if parts.has_any(&["prefixItems"]) => Type::Json(Fallback::Unsupported),
                Some(items) => self.map(items, names::nested(&context.name, "item")),
                None => Type::Json(Fallback::Any),
            })),
            _ => return Err(Fallback::Unsupported),
        })
    }

    /// Only a named type can contain itself, so any other recursive type is wrapped in an enum.
    fn wrap_in_enum(&mut self, ty: Type, context: &Context<'a>) -> Type {
        let variant = |name: &str, content| Variant { name: name.to_owned(), description: None, content };
        let (name, variants) = match ty {
            Type::Nullable(inner) => (
                names::nested(&context.name, "or null"),
                vec![
                    variant("Null", Content::Literal(Literal::Null)),
                    variant("Value", Content::Holds(*inner)),
                ],
            ),
            ty => (context.name.clone(), vec![variant("Value", Content::Holds(ty))]),
        };
        self.define(&Context { name, schema: context.schema, is_whole_schema: true }, Shape::Enum(variants))
    }

    pub(super) fn define(&mut self, context: &Context<'a>, shape: Shape<'a>) -> Type {
        let index = if context.is_whole_schema { self.item_index(context.schema) } else { self.reserve() };
        self.items[index] =
            Item { name: context.name.clone(), description: schema::description(context.schema), shape };
        Type::Item(index)
    }

    /// Subtracts the cost of a named type with this many members from the work budget.
    pub(super) fn charge(&mut self, members: usize) -> Result<(), Fallback> {
        self.work_left = self.work_left.checked_sub(ITEM_COST + members).ok_or(Fallback::TooLarge)?;
        Ok(())
    }

    /// The index of the item for a schema that is being mapped.
    fn item_index(&mut self, schema: &Value) -> usize {
        if let Some(&Visit::InProgress(Some(index))) = self.visits.get(&ptr::from_ref(schema)) {
            return index;
        }
        let index = self.reserve();
        self.visits.insert(ptr::from_ref(schema), Visit::InProgress(Some(index)));
        index
    }

    /// An item has no name until it is defined.
    fn reserve(&mut self) -> usize {
        self.items.push(Item { name: String::new(), description: None, shape: Shape::Enum(Vec::new()) });
        self.items.len() - 1
    }
}
