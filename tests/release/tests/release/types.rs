//! Types such as users give their handlers. `recorded/definitions.txt` was made from them, so leave
//! them as they are, doc comments included.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Numbers {
    u8: u8,
    u16: u16,
    u32: u32,
    u64: u64,
    u128: u128,
    usize: usize,
    i8: i8,
    i16: i16,
    i32: i32,
    i64: i64,
    i128: i128,
    isize: isize,
    f32: f32,
    f64: f64,
    non_zero: NonZeroU32,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Standard {
    text: String,
    letter: char,
    flag: bool,
    unit: (),
    path: PathBuf,
    address: IpAddr,
    duration: Duration,
    any: Value,
    id: Id,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Id(u64);

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Options {
    text: Option<String>,
    number: Option<u32>,
    point: Option<Point>,
    color: Option<Color>,
    any: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    skipped_if_none: Option<bool>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Collections {
    list: Vec<Point>,
    bytes: Vec<u8>,
    array: [f64; 3],
    tuple: (String, i32),
    set: BTreeSet<String>,
    map: HashMap<String, Vec<Option<i64>>>,
    by_number: BTreeMap<u16, String>,
    by_color: BTreeMap<Color, bool>,
}

/// A place on the page.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// From the left.
    x: i32,
    y: i32,
}

#[derive(Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Color {
    #[default]
    DarkRed,
    Green,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub enum Priority {
    /// It can wait.
    Low,
    High,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub enum External {
    Unit,
    Newtype(u8),
    Tuple(u8, String),
    Struct { at: Point },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
pub enum Internal {
    /// Does nothing.
    Unit,
    Newtype(Point),
    Struct {
        radius: f64,
    },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "value")]
pub enum Adjacent {
    Unit,
    Newtype(String),
    Struct { radius: f64 },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Untagged {
    ById { id: u64 },
    ByName { name: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Enums {
    plain: Color,
    documented: Priority,
    external: External,
    internal: Internal,
    adjacent: Adjacent,
    untagged: Untagged,
    result: Result<u8, String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Tree {
    children: Vec<Tree>,
    parent: Option<Box<Tree>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub enum Expression {
    Number(f64),
    Sum(Vec<Expression>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Nested<T> {
    /// Replaces the description of the type.
    first: T,
    second: T,
    tree: Tree,
    expression: Expression,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Flattened {
    name: String,
    #[serde(flatten)]
    point: Point,
    #[serde(flatten)]
    shape: Internal,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

/// # A heading
///
/// A paragraph with `code`, "quotes" and é,
/// on two lines.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Attributes {
    /// Comes first, though not in the alphabet.
    #[schemars(length(min = 1, max = 80), regex(pattern = "^[a-z]+$"))]
    search_text: String,
    #[serde(rename = "type", alias = "kind")]
    category: String,
    /// How many to return.
    #[serde(default = "ten")]
    #[schemars(range(min = 1, max = 100))]
    page_size: u32,
    #[serde(default)]
    color: Color,
    #[serde(default)]
    origin: Point,
    #[serde(default, skip_serializing)]
    #[expect(dead_code, reason = "only its schema matters")]
    input_only: bool,
    #[serde(skip_deserializing)]
    output_only: bool,
}

fn ten() -> u32 {
    10
}
