//! Uses each macro as a program would. `.ci/run api` compares the items that they generate here with
//! `recorded/generated.txt`, and the tests check how those items behave.

use mcp_typestate::caps::{ElicitationForm, ResourcesSubscribe, Tools};
use mcp_typestate::{Capability, CapabilitySet, contract};
use serde::{Deserialize, Serialize};

contract!(pub mod notes = "locks/notes.mcp.lock");
contract!(pub mod shapes = "locks/shapes.mcp.lock");
contract!(pub mod names = "locks/names.mcp.lock");

/// An extension with every option left out.
#[derive(Capability)]
#[capability(extension = "com.example/plain")]
pub struct Plain;

/// An extension of the client.
#[derive(Capability)]
#[capability(extension = "com.example/viewer", side = client)]
pub struct Viewer;

/// An experimental capability with every option left out.
#[derive(Capability)]
#[capability(experimental = "drafts")]
pub struct Drafts;

/// An experimental capability with every option given.
#[derive(Capability)]
#[capability(experimental = "previews", side = client, settings = Size)]
#[capability(since = V2025_03_26, until = V2025_06_18)]
pub struct Previews;

/// The settings of [`Previews`].
#[derive(Serialize, Deserialize)]
pub struct Size {
    /// In pixels.
    pub width: u32,
}

/// A set with no fields.
#[derive(CapabilitySet)]
pub struct Nothing;

/// A set of markers.
#[derive(CapabilitySet)]
pub struct Reader(Tools, ResourcesSubscribe);

/// A set with named fields, which are a set, a tuple and a tool.
#[derive(CapabilitySet)]
pub struct Nested {
    reader: Reader,
    pair: (Drafts, Tools),
    search: notes::Search,
}

/// A set of the client's markers.
#[derive(CapabilitySet)]
pub struct Interactive(ElicitationForm, Previews);
