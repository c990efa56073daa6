//! `meaning('event.field', value)`: a raw value in words.

use std::collections::HashMap;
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
use sillage_model::{Scope, Type, View};
use sillage_system::{Node, did_you_mean};
use sillage_tables::Source;

struct Meaning(Vec<Arc<Source>>, Signature);

pub fn function(sources: Vec<Arc<Source>>) -> ScalarUDF {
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

/// The field's type and its words.
fn field_in<'a>(
    source: &'a Source,
    event: &str,
    field: &str,
) -> std::result::Result<(&'a Type, &'a Node), String> {
    let (table, system) = (source.table(event)?, &source.system);
    let classes = system
        .classes()
        .iter()
        .enumerate()
        .filter(|it| Some(&*it.1.name) == table.event());
    let found = classes.into_iter().find_map(|(index, class)| {
        let payload = class.scope(Scope::Payload)?;
        let place = payload.position(field)?;
        Some((
            &payload.members()[place].ty,
            system.word_tree(index).scope(Scope::Payload).child(place),
        ))
    });
    let columns = table.schema.fields().iter().map(|it| it.name().as_str());
    found.ok_or_else(|| {
        format!(
            "{event} has no field {field}{}",
            did_you_mean(field, columns.filter(|&it| it != field))
        )
    })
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
        let found = self
            .0
            .iter()
            .map(|source| field_in(source, event, field))
            .reduce(std::result::Result::or);
        let (ty, node) = found
            .unwrap_or(Err(USAGE.into()))
            .map_err(|it| exec_datafusion_err!("meaning: {it}"))?;
        let words = |value: i128| {
            let (Node::Words(words), Type::Integer(integer) | Type::BitArray(integer)) = (node, ty)
            else {
                return None;
            };
            let (bytes, mut text) = (value.to_le_bytes(), String::new());
            let fits = integer.bits <= 64 && integer.load(&bytes) == value;
            (fits && words.describe(View { ty, bytes: &bytes }, None, &mut text)).then_some(text)
        };
        let (values, mut known) = (
            cast(
                &values.to_array(call.number_rows)?,
                &DataType::Decimal128(38, 0),
            )?,
            HashMap::new(),
        );
        let values = values.as_primitive::<Decimal128Type>().iter();
        let texts = values
            .map(|value| value.and_then(|it| known.entry(it).or_insert_with(|| words(it)).clone()));
        Ok(ColumnarValue::Array(Arc::new(StringArray::from_iter(
            texts,
        ))))
    }
}
