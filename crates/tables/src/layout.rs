//! The columns of one event's table.

use arrow_schema::{Field, Schema};
use sillage_model::{Event, EventClass, Scope, Type, View};
use sillage_system::System;

use crate::builder::{Builder, Cell, UniqueNames, data_type};
use crate::events::{COMMON, extend_common};
use crate::table::{described, field_of};
use crate::writer::Writer;

/// Where the columns of one event's table are in each class of that name.
pub struct Layout {
    pub event: String,
    /// Each class, with the place among the members of all its scopes of each column after [`COMMON`]'s.
    pub classes: Vec<(usize, Vec<Option<usize>>)>,
    /// Those columns, if there is one class and each of its fields is always in the same place.
    fixed: Option<Vec<sillage_model::Field>>,
}

/// The payload first, so that its fields keep their names.
const SCOPES: [Scope; 4] = [
    Scope::Payload,
    Scope::Specific,
    Scope::Common,
    Scope::Packet,
];

fn describe(system: &System, class: &EventClass, scope: Scope, name: &str, field: Field) -> Field {
    let platform = system.platform_of(class);
    let entry = match scope {
        Scope::Payload => platform
            .event(&class.name)
            .and_then(|it| it.field_on(platform, name)),
        _ => platform.context_field(name),
    };
    let mut metadata = described(entry.as_ref().map(|it| it.meaning()));
    metadata.extend(entry.and_then(|it| Some(("unit".into(), it.unit()?.into()))));
    field.with_metadata(metadata)
}

fn fixed_fields(class: &EventClass) -> Option<Vec<sillage_model::Field>> {
    let mut fields = Vec::new();
    for (scope, structure) in SCOPES
        .into_iter()
        .filter_map(|it| Some((it, class.scope(it)?)))
    {
        structure.fixed_size()?;
        for (place, member) in structure.members().iter().enumerate() {
            let is_it = structure.position(&member.name) == Some(place);
            fields.push(class.field_in(scope, &member.name).filter(|_| is_it)?);
        }
    }
    Some(fields)
}

impl Layout {
    pub fn of(system: &System, event: &str) -> (Schema, Self) {
        let (mut names, mut fields, mut summary) =
            (UniqueNames::default(), Vec::<Field>::new(), None);
        // By column, the name that it would have if no other had that.
        let mut wanted = Vec::<String>::new();
        let mut places_in = |class: &EventClass| {
            summary = summary
                .take()
                .or_else(|| system.platform_of(class).event(event));
            let members = SCOPES.into_iter().flat_map(|scope| {
                (class.scope(scope).into_iter())
                    .flat_map(move |it| it.members().iter().map(move |it| (scope, it)))
            });
            let mut places = vec![None; fields.len()];
            for (place, (scope, member)) in members.enumerate() {
                let prefix = if scope == Scope::Payload {
                    ""
                } else {
                    "context_"
                };
                let (name, ty) = (format!("{prefix}{}", member.name), data_type(&member.ty));
                let is_it = |&column: &usize| {
                    places[column].is_none()
                        && wanted[column] == name
                        && *fields[column].data_type() == ty
                };
                let known = names.has(&name).then(|| (0..fields.len()).find(is_it));
                match known.flatten() {
                    Some(column) => places[column] = Some(place),
                    None => {
                        let field = Field::new(names.add(&name), ty, true);
                        fields.push(describe(system, class, scope, &member.name, field));
                        wanted.push(name);
                        places.push(Some(place));
                    }
                }
            }
            places
        };
        let own = (system.classes().iter().enumerate()).filter(|it| it.1.name == event);
        let classes: Vec<_> = own
            .map(|(index, class)| (index, places_in(class)))
            .collect();
        let common = COMMON.map(|column| {
            let prefix = if names.has(column.0) { "event_" } else { "" };
            field_of(&column).with_name(names.add(&format!("{prefix}{}", column.0)))
        });
        let fields = Vec::from_iter(common.into_iter().chain(fields));
        let schema =
            Schema::new_with_metadata(fields, described(summary.as_ref().map(|it| it.summary())));
        (
            schema,
            Self {
                event: event.into(),
                fixed: match classes[..] {
                    [(only, _)] => fixed_fields(&system.classes()[only]),
                    _ => None,
                },
                classes,
            },
        )
    }

    /// The events must all be of its classes.
    pub fn add(&self, events: &[Event<'_>], hosts: &[Option<&str>], out: &mut Writer<'_>) {
        // Each event's columns, and where its members begin among `views`.
        let (mut views, mut rows) = (Vec::<View<'_>>::new(), Vec::new());
        for event in events.iter().filter(|_| self.fixed.is_none()) {
            let variant = (self.classes).partition_point(|it| it.0 < event.row.class as usize);
            rows.push((&self.classes[variant].1, views.len()));
            for scope in SCOPES {
                views.extend(event.members(scope).map(|(_, view)| view));
            }
        }
        out.extend(events.len(), |column, builder| {
            match (column.checked_sub(COMMON.len()), &self.fixed) {
                (None, _) => extend_common(builder, column, events.iter().copied(), hosts),
                (Some(own), Some(fields)) => extend_fixed(builder, &fields[own], events),
                (Some(own), None) => {
                    let sizes = rows.iter().map(|(places, first)| match places.get(own) {
                        Some(&Some(place)) => builder.push_view(views[first + place]),
                        _ => builder.push(Cell::Null),
                    });
                    sizes.sum()
                }
            }
        });
    }
}

fn extend_fixed(
    builder: &mut Builder,
    field: &sillage_model::Field,
    events: &[Event<'_>],
) -> usize {
    let (first, events) = (events.first().and_then(|it| it.get(field)), events.iter());
    let numbers = events.clone().map(|it| it.integer(field));
    match first.map(|view| view.ty) {
        Some(Type::Integer(it)) if it.bits == 64 && !it.signed => {
            builder.extend(numbers.map(|it| it.map(|it| it as u64).into()))
        }
        Some(Type::Integer(it)) if it.bits <= 64 => {
            builder.extend(numbers.map(|it| it.map(|it| it as i64).into()))
        }
        Some(Type::Text(_)) => {
            builder.extend(events.map(|it| it.text(field).map_or(Cell::Null, Cell::Text)))
        }
        _ => {
            let sizes = events.map(|event| match event.get(field) {
                Some(view) => builder.push_view(view),
                None => builder.push(Cell::Null),
            });
            sizes.sum()
        }
    }
}
