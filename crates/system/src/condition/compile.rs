//! A condition to one test for each class, with its names checked against the trace.

use std::collections::BTreeSet;
use std::sync::Arc;

use sillage_model::{EventClass, Field, Scope, Type, did_you_mean};

use super::predicate::{Comparison, Predicate, Subject};
use super::{Condition, Operand, Operator};
use crate::words::is_one_word;
use crate::{System, Words};

/// What every event has, whatever its fields. A field of the same name comes first.
const BUILT_IN: [(&str, Subject); 4] = [
    ("cpu", Subject::Cpu),
    ("tid", Subject::Tid),
    ("thread", Subject::Thread),
    ("event", Subject::Event),
];

/// Keywords listed in a message.
const LISTED: usize = 12;

impl Condition {
    /// Classes that are not `wanted` get a test that never holds.
    pub fn compile(&self, system: &System, wanted: &[bool]) -> Result<Vec<Predicate>, String> {
        let combine = |parts: &[Self], join: fn(Vec<Predicate>) -> Predicate| {
            let mut by_class: Vec<_> = wanted.iter().map(|_| Vec::new()).collect();
            for part in parts {
                by_class
                    .iter_mut()
                    .zip(part.compile(system, wanted)?)
                    .for_each(|(tests, test)| tests.push(test));
            }
            Ok(by_class.into_iter().map(join).collect())
        };
        match self {
            Self::Any(parts) => combine(parts, Predicate::any),
            Self::All(parts) => combine(parts, Predicate::all),
            Self::Not(inner) => Ok(inner
                .compile(system, wanted)?
                .into_iter()
                .map(Predicate::not)
                .collect()),
            Self::Compare {
                field,
                operator,
                operand,
            } => compare(system, wanted, field, *operator, operand),
        }
    }
}

fn find(class: &EventClass, name: &str) -> Option<(Field, String)> {
    let qualified = || match name.split_once('.')? {
        ("context", path) => Some((class.context_field(path)?, path)),
        ("fields", path) => Some((class.field_in(Scope::Payload, path)?, path)),
        (event, path) if sillage_catalog::same_event(event, &class.name) => {
            Some((class.field(path)?, path))
        }
        _ => None,
    };
    let (field, path) = class
        .field(name)
        .map(|field| (field, name))
        .or_else(qualified)?;
    let steps: Vec<_> = path
        .split('.')
        .filter(|step| step.parse::<usize>().is_err())
        .collect();
    Some((field, steps.join(".")))
}

fn compare(
    system: &System,
    wanted: &[bool],
    name: &str,
    operator: Operator,
    operand: &Operand,
) -> Result<Vec<Predicate>, String> {
    let comparison = Arc::new(Comparison::new(operator, operand));
    let built_in = BUILT_IN
        .into_iter()
        .find(|(built_in, _)| *built_in == name)
        .map(|(_, subject)| subject);
    let (mut tests, mut verdict) = (Vec::new(), Verdict::default());
    let mut is_in_wanted = false;
    for (class, &wanted) in system.classes().iter().zip(wanted) {
        let subject = match find(class, name) {
            Some((field, path)) => {
                let types = field.types(class);
                let of = |ty: &&Type| {
                    Words::of(system.platform_of(class), class, field.scope(), &path, ty)
                };
                let words = types
                    .iter()
                    .find_map(of)
                    .filter(|_| operand.number.is_none());
                types
                    .iter()
                    .for_each(|ty| verdict.consider(ty, words.as_ref(), operator, operand));
                Some(Subject::Field(Box::new((field, words))))
            }
            None => built_in.clone().inspect(|subject| {
                let is_text = matches!(subject, Subject::Thread | Subject::Event);
                let ty = if is_text {
                    Type::Text(None)
                } else {
                    Type::Float64
                };
                verdict.consider(&ty, None, operator, operand);
            }),
        };
        let subject = subject.filter(|_| wanted);
        is_in_wanted |= subject.is_some();
        tests.push(subject.map_or(Predicate::Always(false), |subject| {
            Predicate::Compare(subject, Arc::clone(&comparison))
        }));
    }
    if verdict.has_field && !is_in_wanted && wanted.contains(&true) {
        return Err(format!(
            "none of the chosen events has a field named {name}"
        ));
    }
    verdict
        .error(system, name, operator, operand)
        .map_or(Ok(tests), Err)
}

/// Whether a comparison makes sense for at least one class.
#[derive(Default)]
struct Verdict {
    has_field: bool,
    makes_sense: bool,
    keywords: Vec<String>,
}

impl Verdict {
    fn consider(
        &mut self,
        ty: &Type,
        words: Option<&Words>,
        operator: Operator,
        operand: &Operand,
    ) {
        self.has_field = true;
        if self.makes_sense {
            return;
        }
        let by_meaning = matches!(
            operator,
            Operator::Equal | Operator::NotEqual | Operator::Has
        );
        self.makes_sense = match (ty, words) {
            (Type::Text(_), _) => operator != Operator::Has,
            (Type::Boolean, _) if operand.text.parse::<bool>().is_ok() => true,
            (Type::Structure(_) | Type::Blob(_), _) | (Type::Array(_), None) => false,
            _ if operand.number.is_some() => operator != Operator::Like,
            (_, Some(_)) if operator == Operator::Like => true,
            (_, Some(words)) if by_meaning => {
                let keywords = words.keywords(ty);
                let text = operand.word().trim_start_matches('_');
                let is_known = keywords
                    .iter()
                    .any(|keyword| keyword.eq_ignore_ascii_case(text));
                if keywords.len() > self.keywords.len() {
                    self.keywords = keywords;
                }
                is_known || words.is_open_ended() || !is_one_word(text)
            }
            _ => false,
        };
    }

    fn error(
        &self,
        system: &System,
        name: &str,
        operator: Operator,
        operand: &Operand,
    ) -> Option<String> {
        let text = &operand.text;
        if self.makes_sense || system.classes().is_empty() {
            None
        } else if !self.has_field {
            let scopes = system
                .classes()
                .iter()
                .flat_map(|class| class.scopes.iter().flatten());
            let mut names = BTreeSet::from(BUILT_IN.map(|(name, _)| name.to_owned()));
            names.extend(scopes.flat_map(|scope| scope.paths()));
            let suggestion = did_you_mean(name, names.iter().map(String::as_str));
            Some(format!(
                "no event in this trace has a field named {name}{suggestion}"
            ))
        } else if !self.keywords.is_empty() {
            let mut suggestion = did_you_mean(text, self.keywords.iter().map(String::as_str));
            if suggestion.is_empty() {
                let more = if self.keywords.len() > LISTED {
                    " and more"
                } else {
                    ""
                };
                suggestion = format!(
                    "; its words are {}{more}",
                    self.keywords[..self.keywords.len().min(LISTED)].join(", ")
                );
            }
            Some(format!("{name} never means {text}{suggestion}"))
        } else {
            Some(match (operator, operand.number) {
                (Operator::Like, _) => {
                    format!("~ is for text and meanings, and {name} has neither")
                }
                (_, None) => {
                    format!("{name} cannot be compared with {text} in this way; give a number")
                }
                (_, Some(_)) => format!(
                    "{name} is not a number; name one of its parts, as in {name}.0 or {name}.FIELD"
                ),
            })
        }
    }
}
