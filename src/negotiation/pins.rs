//! Holds one item to its approved definitions, and gives the approved view of it.

use std::sync::Arc;

use serde_json::Value;

use super::{AcceptedChange, ItemKind, Reason, Record, Refusal};
use crate::Policy;
use crate::compat::NOT_JUDGED;
use crate::policy::{ArgumentRules, Definition, Difference, Listable, Verdict};

/// The definitions to which one handle holds one item: one for each policy that pins it, and that
/// of a contract's type.
#[derive(Clone, Copy)]
pub(crate) struct Pins<'a> {
    pub(super) record: &'a Record,
    pub(super) restrictions: &'a [Policy],
    pub(super) kind: ItemKind,
    pub(super) name: &'a str,
    pub(super) of_type: Option<&'a Definition>,
}

impl<'a> Pins<'a> {
    fn policies(self) -> impl Iterator<Item = &'a Policy> {
        std::iter::once(&self.record.policy).chain(self.restrictions)
    }

    /// Each policy that pins the item, with its pin. The connection's comes first.
    fn of_policies(self) -> impl Iterator<Item = (&'a Policy, &'a Definition)> {
        self.policies().filter_map(move |policy| Some((policy, policy.pin(self.kind, self.name)?)))
    }

    pub(crate) fn definitions(self) -> impl Iterator<Item = &'a Definition> {
        self.of_policies().map(|(_, pin)| pin).chain(self.of_type)
    }

    pub(crate) fn is_empty(self) -> bool {
        self.definitions().next().is_none()
    }

    /// Whether the item may be used if the server defines it as `live`.
    pub(crate) fn check(self, live: &Definition) -> Result<(), Refusal> {
        let mut of_type = self.of_type.filter(|pin| *pin != live);
        for (policy, pin) in self.of_policies().filter(|(_, pin)| *pin != live) {
            self.judge(policy, pin, live)?;
            of_type.take_if(|of_type| *of_type == pin);
        }
        // No policy has the type's definition, so none can speak for it alone.
        of_type.map_or(Ok(()), |pin| {
            self.policies().try_for_each(|policy| self.judge(policy, pin, live).map(drop))
        })
    }

    /// How `live` differs from `pin`, if `policy` accepts that.
    pub(super) fn judge(
        self,
        policy: &Policy,
        pin: &Definition,
        live: &Definition,
    ) -> Result<Arc<[Difference]>, Refusal> {
        let refusal = || Refusal::new(self.kind, self.name, Reason::ChangedSinceApproval);
        let stored = || AcceptedChange::find(self.record, self.kind, self.name, [pin.digest, live.digest]);
        let found = match live.item() {
            Some(_) => pin.compare(live),
            None => stored().map(Arc::from),
        };
        let found = found.ok_or_else(refusal)?;
        let refusal = || Refusal { differences: found.to_vec(), ..refusal() };
        if !policy.accepts(self.kind, self.name, &found) {
            if found.iter().any(|found| found.rule == NOT_JUDGED) {
                return Err(refusal().because(
                    "judging a change of a schema needs the feature `contract` or `validation` of mcp-typestate",
                ));
            }
            return Err(refusal());
        }
        if found.iter().any(|found| found.verdict == Verdict::Compatible)
            && let Some(ArgumentRules::Unusable(cause)) = pin.argument_rules()
        {
            return Err(
                refusal().because(format_args!("calls cannot be held to the approved schema: {cause}"))
            );
        }
        Ok(found)
    }

    /// Checks a call against each approved definition, if a policy lets the server's own allow more.
    ///
    /// This is done even while the definitions are equal, because a server can change without notice.
    pub(super) fn check_arguments(
        self,
        check: impl Fn(&ArgumentRules) -> Result<(), String>,
    ) -> Result<(), Refusal> {
        if !self.policies().any(Policy::checks_arguments) {
            return Ok(());
        }
        let mut previous = None;
        let distinct = self.definitions().filter(|pin| previous.replace(*pin) != Some(*pin));
        let checked = distinct.filter_map(Definition::argument_rules).try_for_each(check);
        checked
            .map_err(|cause| Refusal::new(self.kind, self.name, Reason::ArgumentsNotApproved).because(cause))
    }

    /// What the application is shown in place of `live`, which [`check`](Self::check) has accepted: the
    /// narrowest policy's pin, with the server's text at the paths that are exempt. `None` to show `live`.
    pub(crate) fn approved_view<T: Listable>(self, live: &Definition) -> Option<T> {
        let (_, pin) = self.of_policies().last().filter(|(_, pin)| *pin != live)?;
        let (approved, found) = (pin.get::<T>()?, pin.compare(live)?);
        let mut exempt = found.iter().filter(|found| self.is_exempt(found)).peekable();
        let with_exempt_text = || {
            exempt.peek()?;
            let mut json = serde_json::to_value(approved).ok()?;
            exempt.for_each(|found| _ = apply(&mut json, found));
            serde_json::from_str(&json.to_string()).ok()
        };
        Some({ with_exempt_text }().unwrap_or_else(|| approved.clone()))
    }

    /// As [`approved_view`](Self::approved_view), for instructions. `None` if they are withheld.
    pub(crate) fn approved_instructions(self, live: Option<&'a str>) -> Option<&'a str> {
        let Some((_, pin)) = self.of_policies().last() else { return live };
        let definition = Definition::of_instructions(live);
        self.check(&definition).ok()?;
        let is_exempt = |found: Arc<[Difference]>| found.iter().all(|found| self.is_exempt(found));
        if *pin == definition || pin.compare(&definition).is_some_and(is_exempt) {
            live
        } else {
            pin.instructions()?
        }
    }

    fn is_exempt(self, difference: &Difference) -> bool {
        self.of_policies().all(|(policy, _)| policy.exempts(self.kind, self.name, difference))
    }
}

/// Makes one difference's change in the approved definition. `None` if it has no place there.
fn apply(approved: &mut Value, difference: &Difference) -> Option<()> {
    let (parent, key) = difference.pointer.as_deref()?.rsplit_once('/')?;
    let (object, key) =
        (approved.pointer_mut(parent)?.as_object_mut()?, key.replace("~1", "/").replace("~0", "~"));
    match &difference.after {
        Some(text) => object.insert(key, text.clone()),
        None => object.remove(&key),
    };
    Some(())
}
