//! The laws of capability sets. Most of this file is checked by compiling it.

use std::collections::BTreeSet;

use mcp_typestate::caps::{
    self, Completions, Elicitation, ElicitationForm, Extensions, Logging, Prompts, Resources,
    ResourcesSubscribe, Sampling, Tasks, TasksRequests, TasksRequestsTools, TasksRequestsToolsCall, Tools,
};
use mcp_typestate::negotiation::{Advertisement, negotiate};
use mcp_typestate::revision::{
    Before, Between, DefaultRevisions, Era, HandshakeRevisions, Revision, Revisions, Since, V2024_11_05,
    V2025_03_26, V2025_06_18, V2025_11_25, V2026_07_28, Within,
};
use mcp_typestate::{
    Capability, CapabilityInfo, CapabilitySet, ClientSide, Has, Intersection, Policy, Proof, Provable,
    ServerSide, SubsetOf,
};
use serde_json::{Value, json};
use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any};

#[derive(CapabilitySet)]
struct Reader(Tools, ResourcesSubscribe, Tools);

#[derive(CapabilitySet)]
struct Assistant(Reader, Prompts);

macro_rules! equal_markers {
    ($($module:ident)*) => {$(
        mod $module {
            #[derive(mcp_typestate::Capability)]
            #[capability(experimental = "drafts")]
            pub struct Drafts;
        }
    )*};
}

equal_markers!(left right);
assert_impl_all!((left::Drafts, right::Drafts): Has<left::Drafts>, Has<right::Drafts>);
assert_not_impl_any!(left::Drafts: Has<right::Drafts>);

/// The name and the wire path of `search_extension::Search`.
#[derive(Capability)]
#[capability(extension = "com.example/search")]
struct Search;

macro_rules! assert_same_set {
    ($a:ty, $b:ty) => {
        assert_impl_all!($a: SubsetOf<$b>);
        assert_impl_all!($b: SubsetOf<$a>);
    };
}

// A marker implies its parents, and never its children.
assert_impl_all!(TasksRequestsToolsCall: Has<TasksRequestsTools>, Has<TasksRequests>, Has<Tasks>);
assert_impl_all!(Search: Has<Search>, Has<Extensions>);
assert_not_impl_any!(Resources: Has<ResourcesSubscribe>);
assert_not_impl_any!(TasksRequestsToolsCall: Has<Tools>, Has<caps::TasksList>, Has<caps::ClientTasks>);
assert_not_impl_any!((): Has<Tools>);

// Union is commutative, associative and idempotent, and `()` is its identity.
assert_same_set!((Tools, Prompts), (Prompts, Tools));
assert_same_set!(((Tools, Prompts), Logging), (Tools, (Prompts, Logging)));
assert_same_set!((Reader, Reader), Reader);
assert_same_set!((Reader, ()), Reader);
assert_same_set!(Assistant, (Prompts, Resources, ResourcesSubscribe, Tools));
assert_not_impl_any!(Assistant: Has<Logging>);

// So is intersection, with `()` as its zero. Each distributes over the other.
type Other = (Resources, Tools, Logging);
type Third = (Tools, Prompts, Logging);
assert_same_set!(Intersection<Reader, Other>, (Tools, Resources));
assert_same_set!(Intersection<Reader, Other>, Intersection<Other, Reader>);
assert_same_set!(Intersection<Intersection<Reader, Other>, Third>, Intersection<Reader, Intersection<Other, Third>>);
assert_same_set!(Intersection<Reader, Reader>, Reader);
assert_same_set!(Intersection<Reader, ()>, ());
assert_same_set!(Intersection<Other, (Reader, Third)>, (Intersection<Other, Reader>, Intersection<Other, Third>));
assert_same_set!((Other, Intersection<Reader, Third>), Intersection<(Other, Reader), (Other, Third)>);
assert_not_impl_any!(Intersection<Reader, Other>: Has<ResourcesSubscribe>, Has<Logging>);

assert_impl_all!((): SubsetOf<()>, SubsetOf<Reader>);
assert_impl_all!(Resources: SubsetOf<ResourcesSubscribe>, SubsetOf<Reader>, SubsetOf<Assistant>);
assert_not_impl_any!(ResourcesSubscribe: SubsetOf<Resources>, SubsetOf<()>);
assert_not_impl_any!(Assistant: SubsetOf<Reader>);

// Markers of two crates for one wire path are two types, and one set can hold both.
#[derive(CapabilitySet)]
struct BothSearches(Search, search_extension::Search);

assert_impl_all!(BothSearches: Has<Search>, Has<search_extension::Search>);
assert_impl_all!((search_extension::Search, Search): Has<Search>, Has<search_extension::Search>);
assert_not_impl_any!(Search: Has<search_extension::Search>);
assert_not_impl_any!(search_extension::Search: Has<Search>);

assert_impl_all!(HandshakeRevisions: Before<V2026_07_28>, Since<V2024_11_05>);
assert_not_impl_any!(HandshakeRevisions: Before<V2025_11_25>, Since<V2025_03_26>);
assert_not_impl_any!(V2026_07_28: Before<V2026_07_28>);
assert_not_impl_any!(DefaultRevisions: Before<V2026_07_28>);
assert_not_impl_any!(Between<V2025_06_18, V2025_03_26>: Revisions);
assert_impl_all!(V2025_11_25: Within<V2025_11_25>, Within<HandshakeRevisions>, Within<DefaultRevisions>);
assert_not_impl_any!(HandshakeRevisions: Within<V2025_11_25>, Within<V2024_11_05>, Within<V2026_07_28>);
assert_not_impl_any!(DefaultRevisions: Within<HandshakeRevisions>, Within<Between<V2025_03_26, V2026_07_28>>);

/// What a bound on a type parameter implies.
#[expect(dead_code, reason = "compiling it is the test")]
mod implied {
    use mcp_typestate::revision::Pin;

    use super::*;

    fn before<V: Before<R>, R: Pin>() {}
    fn since<V: Since<R>, R: Pin>() {}
    fn within<V: Within<W>, W: Revisions>() {}
    fn provable<S: Provable<ServerSide, V>, V>() {}

    fn every_later_revision<V: Before<V2024_11_05>>() {
        before::<V, V2025_03_26>();
        before::<V, <DefaultRevisions as Revisions>::Newest>();
    }

    fn every_earlier_revision<V: Since<V2026_07_28>>() {
        since::<V, V2025_11_25>();
        since::<V, V2024_11_05>();
        provable::<Completions, V>();
    }

    fn an_era<V: Before<V2026_07_28>>() {
        within::<V, HandshakeRevisions>();
        within::<V, DefaultRevisions>();
    }

    fn both_ends<V: Since<V2025_11_25> + Before<V2026_07_28>>() {
        within::<V, V2025_11_25>();
        provable::<(Completions, Tasks), V>();
    }

    fn a_marker_is_a_subset<X: Capability, S: Has<X>>(proof: &Proof<S>) -> Proof<X> {
        proof.forget()
    }

    fn a_union_has_what_its_first_member_has<T: Has<ResourcesSubscribe>, S: CapabilitySet>(
        proof: &Proof<(T, S)>,
    ) {
        needs::<Resources, _, _>(proof);
    }
}

assert_impl_all!(Elicitation: Provable<ClientSide, V2025_06_18>, Provable<ClientSide, DefaultRevisions>);
assert_not_impl_any!(Elicitation: Provable<ClientSide, V2025_03_26>, Provable<ServerSide, DefaultRevisions>);
assert_not_impl_any!((Tools, Sampling): Provable<ServerSide, DefaultRevisions>, Provable<ClientSide, DefaultRevisions>);
assert_not_impl_any!((Completions, Tasks): Provable<ServerSide, V2025_06_18>, Provable<ServerSide, V2026_07_28>);

// A set costs nothing at run time, and has no say in `Send` and `Sync`.
type NotSend = *const u8;

assert_eq_size!(Assistant, Search, ());
assert_eq_size!(Proof<()>, Proof<Assistant, V2025_06_18>);
assert_impl_all!(Proof<NotSend, NotSend, NotSend>: Clone, Send, Sync, Unpin);
assert_not_impl_any!(Proof<Tools>: Default, serde::de::DeserializeOwned);

#[cfg(feature = "client")]
mod client {
    use mcp_typestate::Client;
    use mcp_typestate::client::{Call, ClientBuilder, Negotiated, Subscription, Task};

    use super::*;

    assert_eq_size!(Client<()>, Client<Assistant, V2025_06_18>, Option<Client<Large>>, usize);
    assert_impl_all!(Client<NotSend, NotSend>: Clone, Send, Sync, Unpin);
    assert_impl_all!(ClientBuilder<Policy, NotSend>: Clone, Send, Sync);
    assert_impl_all!(Task<NotSend, NotSend>: Send, Sync);
    assert_impl_all!(Subscription<String>: Send, Sync, Unpin);
    assert_impl_all!(Call<String>: Send, Unpin);
    assert_impl_all!(Negotiated: Send);
    assert_not_impl_any!(Negotiated: Clone);
    assert_not_impl_any!(Client<Tools>: Default, From<Client<()>>);

    // A generic function's future can be spawned, and `Has` and `Before` give the bounds of the methods.
    #[expect(dead_code, reason = "compiling it is the test")]
    fn watch<S: Has<ResourcesSubscribe>, V: Before<V2026_07_28>>(
        client: Client<S, V>,
    ) -> impl Future<Output = Option<()>> + Send + 'static {
        let pinged = client.ping();
        async move {
            pinged.await.ok()?;
            let client = client.try_with::<Prompts>().ok()?;
            client.prompts_list().await.ok()?;
            client.resources_list().await.ok().map(drop)
        }
    }
}

#[cfg(feature = "server")]
mod server {
    use mcp_typestate::Server;
    use mcp_typestate::server::{Context, SamplingRequest, ServerHandle};

    use super::*;

    assert_eq_size!(Context, Context<(Sampling, Elicitation), String, V2025_06_18>, [usize; 2]);
    assert_eq_size!(ServerHandle<()>, ServerHandle<(Logging, ResourcesSubscribe)>, Server, usize);
    assert_impl_all!(Context<NotSend, (), NotSend>: Clone, Send, Sync);
    assert_impl_all!(ServerHandle<NotSend>: Clone, Send, Sync);
    assert_impl_all!(SamplingRequest<NotSend, NotSend>: Send, Sync);
    assert_impl_all!(Server: Clone, Send, Sync);
}

/// A marker for each row and column, and `Large`, which is one flat struct of them all.
macro_rules! grid {
    (@row $row:ident $name:literal [$($column:ident)*]) => {
        mod $row {$(
            #[derive(mcp_typestate::Capability)]
            #[capability(experimental = $name)]
            pub struct $column;

            static_assertions::assert_impl_all!(super::Large: mcp_typestate::Has<$column>);
        )*}
    };
    (@set [$($field:ty,)*] [$($column:ident)*] $row:ident $($rest:ident)*) => {
        grid!(@set [$($field,)* $($row::$column,)*] [$($column)*] $($rest)*);
    };
    (@set [$($field:ty,)*] $columns:tt) => {
        #[derive(CapabilitySet)]
        struct Large($($field),*);
    };
    ($columns:tt $($row:ident $name:literal)*) => {
        $(grid!(@row $row $name $columns);)*
        grid!(@set [] $columns $($row)*);
    };
}

// This crate has the default recursion limit.
grid!([A B C D E F G H I J K L M N O P Q R S U V W X Y Z]
    a "a" b "b" c "c" d "d" e "e" f "f" g "g" h "h" i "i" j "j"
    k "k" l "l" m "m" n "n" o "o" p "p" q "q" r "r" s "s" t "t");

type Sixteen =
    (a::A, a::B, a::C, a::D, a::E, a::F, a::G, a::H, a::I, a::J, a::K, a::L, a::M, a::N, a::O, Large);

assert_impl_all!(Sixteen: Has<a::O>, Has<t::Z>, Provable<ServerSide, DefaultRevisions>);
assert_impl_all!(Intersection<Reader, Other>: Copy);
assert_not_impl_any!(Large: Has<Tools>);
assert_same_set!(Intersection<(a::A, Tools, t::Y), Large>, (a::A, t::Y));

fn server_with(capabilities: Value) -> Advertisement {
    Advertisement::from_discover_result(
        &json!({"supportedVersions": ["2026-07-28"], "capabilities": capabilities}),
    )
}

fn prove<S: Provable<ServerSide, DefaultRevisions>>(capabilities: Value) -> Result<Proof<S>, Vec<String>> {
    negotiate(&server_with(capabilities), &Policy::allow_all())
        .map_err(|error| error.missing().iter().map(|refusal| refusal.name.clone()).collect())
}

fn names<S: CapabilitySet, V>(_: &Proof<S, V>) -> Vec<&'static str> {
    S::members().iter().map(CapabilityInfo::name).collect()
}

/// Compiles only for a proof of `X`.
fn needs<X: Capability, S: Has<X>, V>(_: &Proof<S, V>) {}

#[test]
fn a_set_of_500_markers_is_negotiated() {
    assert_eq!(Large::members().len(), 500 + 1, "the markers and `experimental`");
    let all_but_t: Value = ('a'..'t').map(|name| (name.to_string(), json!({}))).collect();
    assert_eq!(prove::<Large>(json!({"experimental": all_but_t})).unwrap_err(), ["experimental.t"]);
}

#[test]
fn negotiation_checks_the_members_that_the_type_has() {
    let server = json!({"tools": {}, "resources": {"subscribe": false}});
    assert_eq!(prove::<Assistant>(server.clone()).unwrap_err(), ["prompts", "resources.subscribe"]);
    assert_eq!(names(&prove::<Intersection<Reader, Other>>(server).unwrap()), ["resources", "tools"]);
}

#[test]
fn generic_code_keeps_implication_and_what_it_had_before_try_with() {
    fn widen<S: Has<ResourcesSubscribe> + Has<Tools>, V: Revisions>(
        proof: &Proof<S, V>,
    ) -> Option<Proof<(Prompts, Resources), V>> {
        needs::<Resources, _, _>(proof);
        let proof = proof.try_with::<Prompts>().ok()?.try_with::<(Logging, Resources)>().ok()?;
        needs::<Tools, _, _>(&proof);
        needs::<ResourcesSubscribe, _, _>(&proof);
        needs::<Logging, _, _>(&proof);
        Some(proof.forget())
    }
    #[expect(dead_code, reason = "compiling it is the test")]
    fn three_levels_up<S: Has<TasksRequestsToolsCall>>(proof: &Proof<S>) {
        needs::<Tasks, _, _>(proof);
    }

    let mut server = json!({"tools": {}, "resources": {"subscribe": true}, "prompts": {}});
    assert!(widen(&prove::<Reader>(server.clone()).unwrap()).is_none());
    server["logging"] = json!({});
    assert_eq!(names(&widen(&prove::<Reader>(server).unwrap()).unwrap()), ["prompts", "resources"]);
}

#[test]
fn a_proof_changes_its_set_and_its_revisions() {
    let proof = prove::<Tools>(json!({"tools": {}, "prompts": {}})).unwrap();
    assert_eq!(names(&proof.try_as::<Prompts>().unwrap()), ["prompts"]);
    assert!(proof.try_as::<(Tools, Resources)>().is_err());

    let Era::Stateless(pinned) = proof.era() else { panic!("2026-07-28 has no handshake") };
    let wide: Proof<Tools> = pinned.widen();
    assert_eq!(wide.revision(), Revision::V2026_07_28);
}

#[test]
fn markers_of_two_crates_are_proven_by_one_wire_entry() {
    let ours = prove::<Search>(json!({"extensions": {"com.example/search": {}}})).unwrap();
    needs::<search_extension::Search, _, _>(&ours.try_with::<search_extension::Search>().unwrap());
    let missing = prove::<BothSearches>(json!({"extensions": {}})).unwrap_err();
    assert_eq!(missing, ["extensions.com.example/search"]);
}

#[test]
fn hand_written_claims_are_checked_at_run_time() {
    /// Has the members of `Resources`, and says that it has none.
    struct Borrowed;

    impl CapabilitySet for Borrowed {
        type Tree = <Resources as CapabilitySet>::Tree;

        fn members() -> Vec<CapabilityInfo> {
            Vec::new()
        }
    }

    /// Says that `tools` implies `resources`.
    struct Liar;

    impl Capability for Liar {
        const NAME: &'static str = "tools";
        const IS_FLAG: bool = false;
        type Side = ServerSide;
        type Hash = <Tools as Capability>::Hash;
        type Implies = Resources;
        type Parent = Resources;
        type Since = V2024_11_05;
        type Until = <Tools as Capability>::Until;
        type Origin = ();
    }

    // Neither can be negotiated, except as the field of a derived set.
    #[derive(CapabilitySet)]
    struct WithBorrowed(Borrowed);

    #[derive(CapabilitySet)]
    struct WithLiar(Liar);

    assert_impl_all!(WithBorrowed: Has<Resources>);
    assert_impl_all!(Liar: Has<Resources>);
    assert_eq!(prove::<WithBorrowed>(json!({"tools": {}})).unwrap_err(), ["resources"]);
    assert_eq!(prove::<WithLiar>(json!({"tools": {}})).unwrap_err(), ["resources"]);
}

#[test]
#[ignore = "reads gates.json from MCP_SPEC_DIR"]
fn the_markers_are_the_capabilities_of_the_specification() {
    #[derive(serde::Deserialize)]
    struct Gates {
        capabilities: Vec<Row>,
    }

    #[derive(serde::Deserialize)]
    struct Row {
        side: mcp_typestate::Role,
        path: Vec<String>,
        kind: String,
        revisions: Vec<Revision>,
    }

    let folder = std::env::var("MCP_SPEC_DIR").expect("MCP_SPEC_DIR names the folder of gates.json");
    let gates: Gates =
        serde_json::from_slice(&std::fs::read(format!("{folder}/gates.json")).unwrap()).unwrap();
    let mut specified = BTreeSet::new();
    for Row { side, path, kind, revisions } in gates.capabilities {
        let parent = path.split_last().map(|(_, above)| above.join(".")).filter(|above| !above.is_empty());
        let facts = (side.to_string(), path.join("."), parent, kind == "flag");
        specified.extend(revisions.into_iter().map(|revision| (facts.clone(), revision)));
    }

    let facts = |info: &CapabilityInfo| {
        (info.role().to_string(), info.name().to_owned(), info.parent().map(str::to_owned), info.is_flag())
    };
    let mut ours = BTreeSet::new();
    for info in caps::ALL {
        let revisions = Revision::ALL.iter().filter(|revision| info.exists_in(**revision));
        ours.extend(revisions.map(|revision| (facts(info), *revision)));
    }

    // 2025-06-18 has no key `form`: there, `elicitation` itself means forms.
    let implied_form = (facts(&CapabilityInfo::of::<ElicitationForm>()), Revision::V2025_06_18);
    let mut exceptions = BTreeSet::from([implied_form]);
    // The schemas of the handshake era have no `extensions`, but SEP-2133 puts it in `initialize`.
    for info in [CapabilityInfo::of::<Extensions>(), CapabilityInfo::of::<caps::ClientExtensions>()] {
        let revisions = Revision::ALL.iter().filter(|revision| revision.has_handshake());
        exceptions.extend(revisions.map(|revision| (facts(&info), *revision)));
    }
    assert_eq!(&ours - &specified, exceptions);
    assert_eq!(specified.difference(&ours).next(), None);
}
