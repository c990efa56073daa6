//! Two events that the user says begin and end a span.

use sillage_model::Field;
use sillage_system::{Filter, Matcher, System, Words};

pub(super) type Label = (Field, Option<Words>);

pub struct Pair {
    /// The name of its spans, unless a field gives that.
    pub(super) title: String,
    /// By class: whether it begins one, its key, and its label.
    pub(super) classes: Vec<(usize, bool, Option<Field>, Option<Label>)>,
}

impl Pair {
    /// Each of `texts` is `BEGIN,END`. With a `key`, that field matches the two, across threads. A `label`
    /// is the field of the first that names the span.
    pub fn all(
        system: &System,
        texts: &[String],
        key: Option<&str>,
        label: Option<&str>,
    ) -> Result<Vec<Self>, String> {
        let mut is_taken = vec![false; system.classes().len()];
        let mut checked = |text| {
            let pair = Self::new(system, text, key, label)?;
            match (pair.classes.iter()).find(|it| std::mem::replace(&mut is_taken[it.0], true)) {
                Some(&(class, ..)) => Err(format!(
                    "{} can be only one end of one pair",
                    system.classes()[class].name
                )),
                None => Ok(pair),
            }
        };
        (texts
            .iter()
            .map(|text| checked(text).map_err(|cause: String| format!("--pair {text}: {cause}"))))
        .collect()
    }

    fn new(
        system: &System,
        text: &str,
        key: Option<&str>,
        label: Option<&str>,
    ) -> Result<Self, String> {
        let (begin, end) = text
            .split_once(',')
            .ok_or("expected two events with a comma between them")?;
        let mut classes = Vec::new();
        for (name, begins) in [(begin.trim(), true), (end.trim(), false)] {
            let filter = Filter {
                events: vec![name.into()],
                ..Filter::default()
            };
            let matcher = Matcher::new(system, &filter).map_err(|error| error.message)?;
            if let Some(hint) = matcher.hints.first() {
                return Err(hint.clone());
            }
            for (index, class) in system
                .classes()
                .iter()
                .enumerate()
                .filter(|it| matcher.may_match(it.0))
            {
                let field = |name: &str| {
                    class.field(name).ok_or_else(|| {
                        let known = class
                            .scope(sillage_model::Scope::Payload)
                            .map(|it| it.paths())
                            .unwrap_or_default();
                        let suggestion =
                            sillage_model::did_you_mean(name, known.iter().map(String::as_str));
                        format!("{} has no field {name}{suggestion}", class.name)
                    })
                };
                let with_words = |name| {
                    let (field, platform) = (field(name)?, system.platform_of(class));
                    let words = (field.types(class).first())
                        .and_then(|ty| Words::of(platform, class, field.scope(), name, ty));
                    Ok::<_, String>((field, words))
                };
                let label = label.filter(|_| begins).map(with_words).transpose()?;
                let key = key.map(|key| {
                    key.split_once(',')
                        .map_or(key, |keys| if begins { keys.0 } else { keys.1 })
                        .trim()
                });
                classes.push((index, begins, key.map(field).transpose()?, label));
            }
        }
        Ok(Self {
            title: format!("{} to {}", begin.trim(), end.trim()),
            classes,
        })
    }
}
