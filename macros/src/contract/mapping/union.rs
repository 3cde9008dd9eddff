//! `enum`, `const`, `anyOf`, `oneOf` and lists of types, which become enums or `Option`s.

use std::collections::HashSet;

use serde_json::Value;

use super::mapper::{Context, Mapper};
use super::model::{Content, Fallback, Literal, Shape, Type, Variant};
use super::schema::{self, Parts};
use super::{MAX_BRANCHES, MAX_TEXT_BYTES, MAX_VALUES, names};

impl<'a> Mapper<'a, '_> {
    /// `None` if some value, such as a fraction, cannot be a variant.
    pub(super) fn enumeration(
        &mut self,
        values: &'a [Value],
        context: &Context<'a>,
    ) -> Result<Option<Type>, Fallback> {
        self.literals(values, None)?.map(|variants| self.combine(variants, context)).transpose()
    }

    /// `None` unless each branch has a type. Branches may also just add constraints.
    pub(super) fn union(
        &mut self,
        branches: &'a [Value],
        context: &Context<'a>,
    ) -> Result<Option<Type>, Fallback> {
        match branches.len() {
            0 => return Ok(None),
            count @ ..=MAX_VALUES => self.charge(count)?,
            _ => return Err(Fallback::TooManyBranches),
        }
        let branches: Vec<_> = branches.iter().filter(|branch| !schema::is_never(branch)).collect();
        if branches.is_empty() || !branches.iter().all(|branch| schema::constrains_type(branch)) {
            return Ok(None);
        }
        if branches.iter().filter(|branch| schema::values(branch).is_none()).count() > MAX_BRANCHES {
            return Err(Fallback::TooManyBranches);
        }
        let is_only_non_null = branches.iter().filter(|branch| branch["type"] != "null").count() == 1;
        let mut variants = Vec::new();
        for branch in branches {
            let description = schema::description(branch).or_else(|| branch["title"].as_str());
            if let Some(values) = schema::values(branch).filter(|_| !schema::is_nullable(branch))
                && let Some(literals) = self.literals(values, description)?
            {
                variants.extend(literals);
                continue;
            }
            let label = self.label(branch);
            let name =
                if is_only_non_null { context.name.clone() } else { names::nested(&context.name, &label) };
            variants.push(Variant {
                name: label,
                description,
                content: Content::Holds(self.map(branch, name)),
            });
        }
        self.combine(variants, context).map(Some)
    }

    pub(super) fn kinds(
        &mut self,
        kinds: &'a [Value],
        parts: &Parts<'a>,
        context: &Context<'a>,
    ) -> Result<Type, Fallback> {
        const KINDS: usize = 7;
        if kinds.len() > KINDS {
            return Err(Fallback::Unsupported);
        }
        let is_only_non_null = kinds.iter().filter(|kind| *kind != "null").count() == 1;
        let mut variants = Vec::new();
        for kind in kinds.iter().map(|kind| kind.as_str().unwrap_or_default()) {
            let name =
                if is_only_non_null { context.name.clone() } else { names::nested(&context.name, kind) };
            let is_whole_schema = context.is_whole_schema && kinds.len() == 1;
            let ty = self.kind(kind, parts, &Context { name, schema: context.schema, is_whole_schema })?;
            variants.push(Variant { name: kind.to_owned(), description: None, content: Content::Holds(ty) });
        }
        self.combine(variants, context)
    }

    fn literals(
        &mut self,
        values: &'a [Value],
        description: Option<&'a str>,
    ) -> Result<Option<Vec<Variant<'a>>>, Fallback> {
        if values.len() > MAX_VALUES {
            return Err(Fallback::TooManyValues);
        }
        self.charge(values.len())?;
        let description = description.filter(|_| values.len() == 1);
        let variant = |value: Literal<'a>| Variant {
            name: value.to_string(),
            description,
            content: Content::Literal(value),
        };
        Ok(values.iter().map(|value| Literal::of(value).map(variant)).collect())
    }

    /// What to call a branch: by its tag, its name under `$defs`, its title, or its type.
    fn label(&self, branch: &'a Value) -> String {
        let (target, defined_as) = schema::follow(self.root, branch).unwrap_or((branch, None));
        let properties = target["properties"].as_object().into_iter().flatten().take(MAX_BRANCHES);
        let tags = properties.filter_map(|(key, property)| Some((key, schema::constant(property)?)));
        let tag = tags.filter(|(_, tag)| matches!(tag, Literal::String(_))).min_by_key(|(key, _)| *key);
        let text = |keyword| target[keyword].as_str().filter(|text| text.len() <= MAX_TEXT_BYTES);
        let described = || text("title").or(text("type")).unwrap_or("value").to_owned();
        tag.map(|(_, tag)| tag.to_string()).or(defined_as).unwrap_or_else(described)
    }

    /// The simplest type with these alternatives, whose names are not yet Rust identifiers.
    fn combine(&mut self, alternatives: Vec<Variant<'a>>, context: &Context<'a>) -> Result<Type, Fallback> {
        let (mut variants, mut seen, mut is_nullable) = (Vec::new(), HashSet::new(), false);
        for mut variant in alternatives {
            if let Content::Holds(Type::Nullable(inner)) = variant.content {
                is_nullable = true;
                variant.content = Content::Holds(*inner);
            }
            match &variant.content {
                Content::Holds(Type::Json(reason)) => return Err(*reason),
                Content::Holds(Type::Null) | Content::Literal(Literal::Null) => is_nullable = true,
                content if seen.insert(content.clone()) => variants.push(variant),
                _ => {}
            }
        }
        let is_flag =
            |variant: &Variant<'_>| matches!(variant.content, Content::Literal(Literal::Boolean(_)));
        let ty = match variants.as_slice() {
            [] if is_nullable => Type::Null,
            [] => return Err(Fallback::Unsupported),
            [Variant { content: Content::Holds(only), .. }] => only.clone(),
            [first, second] if is_flag(first) && is_flag(second) => Type::Boolean,
            _ => {
                let labels: Vec<_> = variants.iter().map(|variant| variant.name.as_str()).collect();
                let names = names::variants(&labels);
                variants.iter_mut().zip(names).for_each(|(variant, name)| variant.name = name);
                let context =
                    Context { is_whole_schema: context.is_whole_schema && !is_nullable, ..context.clone() };
                self.define(&context, Shape::Enum(variants))
            }
        };
        Ok(if is_nullable { ty.nullable() } else { ty })
    }
}
