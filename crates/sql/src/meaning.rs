//! `meaning('event.field', value)`: a raw value in words.

use std::collections::hash_map::{Entry, HashMap};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use datafusion::arrow::array::{AsArray, StringArray};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Decimal128Type};
use datafusion::common::{exec_datafusion_err, exec_err};
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility,
};
use sillage_model::{Scope, Type, View, did_you_mean};
use sillage_system::Node;
use sillage_tables::Source;

/// Each trace has the name by which a query knows it.
struct Meaning(Vec<(String, Arc<Source>)>, Signature);

pub fn function(sources: Vec<(String, Arc<Source>)>) -> ScalarUDF {
    Meaning(sources, Signature::any(2, Volatility::Immutable)).into()
}

impl std::fmt::Debug for Meaning {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("meaning")
    }
}

// A session has only one.
impl PartialEq for Meaning {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Eq for Meaning {}

impl Hash for Meaning {
    fn hash<H: Hasher>(&self, _: &mut H) {}
}

/// The field's type and its words, in each class of that event.
fn fields_in<'a>(
    source: &'a Source,
    event: &str,
    field: &str,
) -> std::result::Result<Vec<(&'a Type, &'a Node)>, String> {
    let (table, system) = (source.table(event)?, &source.system);
    let classes = system
        .classes()
        .iter()
        .enumerate()
        .filter(|it| Some(&*it.1.name) == table.event());
    let found = Vec::from_iter(classes.filter_map(|(index, class)| {
        let payload = class.scope(Scope::Payload)?;
        let place = payload.position(field)?;
        Some((
            &payload.members()[place].ty,
            system.word_tree(index).scope(Scope::Payload).child(place),
        ))
    }));
    let others = table
        .schema
        .fields()
        .iter()
        .map(|it| it.name().as_str())
        .filter(|&it| it != field);
    match found.is_empty() {
        true => Err(format!(
            "{event} has no field {field}{}",
            did_you_mean(field, others)
        )),
        false => Ok(found),
    }
}

fn words_of(value: i128, (ty, node): (&Type, &Node)) -> Option<String> {
    let (Node::Words(words), Type::Integer(integer) | Type::BitArray(integer)) = (node, ty) else {
        return None;
    };
    let (bytes, mut text) = (value.to_le_bytes(), String::new());
    let fits = integer.bits <= 64 && integer.load(&bytes) == value;
    (fits && words.describe(View { ty, bytes: &bytes }, None, &mut text)).then_some(text)
}

impl Meaning {
    /// `event` may begin with a trace's name.
    fn fields(&self, event: &str, field: &str) -> std::result::Result<Vec<(&Type, &Node)>, String> {
        let named = event.split_once('.').and_then(|(trace, event)| {
            Some((
                self.0
                    .iter()
                    .position(|it| it.0.eq_ignore_ascii_case(trace))?,
                event,
            ))
        });
        let (traces, event) = named.map_or((&self.0[..], event), |(place, event)| {
            (&self.0[place..=place], event)
        });
        let found = traces.iter().map(|trace| fields_in(&trace.1, event, field));
        let all = found.reduce(|one, other| match (one, other) {
            (Ok(one), Ok(other)) => Ok([one, other].concat()),
            (one, other) => one.or(other),
        });
        all.unwrap_or(Ok(Vec::new()))
    }
}

impl ScalarUDFImpl for Meaning {
    fn name(&self) -> &str {
        "meaning"
    }

    fn signature(&self) -> &Signature {
        &self.1
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8)
    }

    fn invoke_with_args(&self, call: ScalarFunctionArgs) -> Result<ColumnarValue> {
        const USAGE: &str = "write meaning('EVENT.FIELD', VALUE), with an integer for the value";
        let [ColumnarValue::Scalar(name), values] = &call.args[..] else {
            return exec_err!("{USAGE}");
        };
        let name = name
            .try_as_str()
            .flatten()
            .and_then(|it| it.rsplit_once('.'));
        let (event, field) = name
            .filter(|_| values.data_type().is_integer())
            .ok_or_else(|| exec_datafusion_err!("{USAGE}"))?;
        let fields = self
            .fields(event, field)
            .map_err(|it| exec_datafusion_err!("meaning: {it}"))?;
        let values = cast(
            &values.to_array(call.number_rows)?,
            &DataType::Decimal128(38, 0),
        )?;
        let (values, mut known) = (values.as_primitive::<Decimal128Type>(), HashMap::new());
        for value in values.iter().flatten() {
            if let Entry::Vacant(place) = known.entry(value) {
                let mut readings = fields.iter().map(|&field| words_of(value, field));
                let first = &*place.insert(readings.next().flatten());
                if readings.any(|other| other != *first) {
                    return exec_err!(
                        "meaning: the traces read {value} differently; open one as --trace NAME=TRACE, and write 'NAME.{event}.{field}'"
                    );
                }
            }
        }
        let texts = values.iter().map(|value| known[&value?].as_deref());
        Ok(ColumnarValue::Array(Arc::new(StringArray::from_iter(
            texts,
        ))))
    }
}
