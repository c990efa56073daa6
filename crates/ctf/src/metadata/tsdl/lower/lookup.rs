//! Finds the field that a length or a tag names, and has it save its value under a key.

use std::rc::Rc;

use super::super::report::Quoted;
use super::build::Builder;
use super::references::{Purpose, check_target, follow, report_unknown, split_path};
use super::types::{Fields, Labels, Reference, Shape, Type};
use crate::metadata::{FieldClass, Key, Scalar, ScalarEncoding, ScalarKind, Section, Severity};

pub(super) struct Target<'a> {
    pub key: Key,
    pub signed: bool,
    pub labels: Option<Rc<Labels<'a>>>,
}

/// A finished field.
struct Place<'a> {
    holder: Holder,
    /// The position in the holder, then those inside that member.
    steps: Vec<usize>,
    ty: Type<'a>,
}

#[derive(Clone, Copy)]
enum Holder {
    Frame(usize),
    Earlier(Section),
}

impl<'a> Builder<'_, '_, 'a, '_> {
    pub(super) fn resolve(
        &mut self,
        reference: Reference<'a>,
        purpose: Purpose<'_, 'a>,
    ) -> Option<Target<'a>> {
        self.lowering.unbound.remove(&reference.span.start);
        let Some(place) = self.locate(reference) else {
            report_unknown(Severity::Error, reference, self.lowering.report);
            return None;
        };
        let usable = check_target(&place.ty, reference, purpose, self.lowering.report);
        let (true, Shape::Integer(_, labels)) = (usable, place.ty.shape) else {
            return None;
        };

        let members = match place.holder {
            Holder::Frame(level) => &mut self.frames[level].members,
            Holder::Earlier(root) => &mut self.earlier[root as usize].as_mut()?.structure.members,
        };
        let (&first, steps) = place.steps.split_first()?;
        let member = &mut members[first].class;
        let mut names = Vec::new();
        let scalar = scalar_at(member, steps, &mut names)?;
        let through_variant = names.len() < steps.len();
        let signed = matches!(scalar.kind, ScalarKind::Integer { signed: true, .. });
        if scalar.saves.is_empty() {
            scalar.saves.push(Key(self.lowering.key_count));
            self.lowering.key_count += 1;
        }
        let key = scalar.saves[0];
        let visited = if through_variant {
            save_in_every_option(member, &names, key)
        } else {
            0
        };
        let affordable = self
            .lowering
            .budget
            .spend(visited, reference.span, self.lowering.report);
        affordable.then_some(Target {
            key,
            signed,
            labels,
        })
    }

    fn locate(&mut self, reference: Reference<'a>) -> Option<Place<'a>> {
        let path = reference.path;
        if let Some((root, rest)) = Section::of_path(path) {
            return match root == self.root {
                true => self.in_frame(0, rest),
                false => self.in_earlier(root, rest),
            };
        }
        let mut levels = (0..self.frames.len()).rev();
        if let Some(home) = reference.home {
            let level = levels.find(|&level| self.frames[level].fields.id == home)?;
            return self.in_frame(level, path);
        }
        levels
            .find_map(|level| self.in_frame(level, path))
            .or_else(|| {
                let mut roots = Section::ALL.into_iter().rev();
                let (root, place) =
                    roots.find_map(|root| Some((root, self.in_earlier(root, path)?)))?;
                let message = format!(
                    "{} is in another scope, and needs its full path",
                    Quoted(path)
                );
                let help = format!("write {}", Quoted(&format!("{}.{path}", root.path())));
                self.lowering
                    .report
                    .departure("relative-path", reference.span, message)
                    .help(help);
                Some(place)
            })
    }

    fn in_earlier(&self, root: Section, path: &str) -> Option<Place<'a>> {
        let members = &self.earlier.get(root as usize)?.as_ref()?.members;
        let (name, rest) = split_path(path);
        place(Holder::Earlier(root), members, members.find(name)?, rest)
    }

    /// The path may lead into the member that is being built, and so into the next frame.
    fn in_frame(&self, mut level: usize, mut path: &str) -> Option<Place<'a>> {
        loop {
            let frame = self.frames.get(level)?;
            let (name, rest) = split_path(path);
            let index = frame.fields.find(name)?;
            if index < frame.members.len() {
                return place(Holder::Frame(level), &frame.fields, index, rest);
            }
            if index != frame.current || rest.is_empty() {
                return None;
            }
            (level, path) = (level + 1, rest);
        }
    }
}

fn place<'a>(holder: Holder, fields: &Fields<'a>, index: usize, rest: &str) -> Option<Place<'a>> {
    let mut steps = vec![index];
    let ty = follow(&fields.list[index].ty, rest, &mut steps)?.clone();
    Some(Place { holder, steps, ty })
}

/// Follows `steps`, noting the names of the structure members on the way.
fn scalar_at<'c>(
    mut class: &'c mut FieldClass,
    steps: &[usize],
    names: &mut Vec<String>,
) -> Option<&'c mut Scalar> {
    for &step in steps {
        class = match class {
            FieldClass::Structure(structure) => {
                let member = structure.members.get_mut(step)?;
                names.push(member.name.clone());
                &mut member.class
            }
            FieldClass::Variant(variant) => &mut variant.options.get_mut(step)?.class,
            _ => return None,
        };
    }
    match class {
        FieldClass::Scalar(scalar) => Some(scalar),
        _ => None,
    }
}

/// A path through a variant means that field of whichever option is there, so each must save it.
/// Returns how many other fields had to be looked at.
fn save_in_every_option(class: &mut FieldClass, names: &[String], key: Key) -> usize {
    match (class, names) {
        (FieldClass::Scalar(scalar), []) => {
            let is_integer = matches!(scalar.kind, ScalarKind::Integer { .. });
            let fits = matches!(scalar.encoding, ScalarEncoding::Fixed { bits: ..=64, .. });
            if is_integer && fits && !scalar.saves.contains(&key) {
                scalar.saves.push(key);
            }
            0
        }
        (FieldClass::Structure(structure), [name, rest @ ..]) => {
            let members = &mut structure.members;
            match members.iter().position(|member| member.name == *name) {
                Some(index) => index + save_in_every_option(&mut members[index].class, rest, key),
                None => members.len(),
            }
        }
        (FieldClass::Variant(variant), _) => (variant.options.iter_mut())
            .map(|option| 1 + save_in_every_option(&mut option.class, names, key))
            .sum(),
        _ => 0,
    }
}
