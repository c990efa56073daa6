//! A profile as folded stacks.

use sillage_profile::Profile;
use sillage_render::escape::for_terminal;

/// One line for each stack, as FlameGraph and speedscope read them.
pub fn folded_stacks(profile: &Profile<'_>) -> String {
    let lines = profile.folded().into_iter();
    lines
        .map(|(stack, weight)| format!("{} {weight}\n", for_terminal(&stack)))
        .collect()
}
