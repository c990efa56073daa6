//! What is wrong with a query, and where.

use datafusion::common::{SchemaError, Span};
use datafusion::error::DataFusionError;
use sillage_system::did_you_mean;

fn excerpt(query: &str, Span { start, end }: Span) -> Option<String> {
    let line = query
        .lines()
        .nth((start.line as usize).checked_sub(1)?)?
        .replace('\t', " ");
    let width = if end.line == start.line {
        end.column.saturating_sub(start.column)
    } else {
        1
    };
    let (blanks, marks) = (
        " ".repeat((start.column as usize).saturating_sub(1)),
        "^".repeat(width.max(1) as usize),
    );
    Some(format!(
        "\nat line {}, column {}:\n  {line}\n  {blanks}{marks}",
        start.line, start.column
    ))
}

/// `misses` are the tables that were looked for in vain, each with why.
pub fn message(
    error: &DataFusionError,
    query: &str,
    misses: Option<Vec<(String, String)>>,
) -> String {
    let first = error.iter().next().unwrap_or(error);
    let cause = match first.find_root() {
        DataFusionError::SchemaError(mistake, _) => match &**mistake {
            SchemaError::FieldNotFound {
                field,
                valid_fields,
            } => {
                let hint =
                    did_you_mean(&field.name, valid_fields.iter().map(|it| it.name.as_str()));
                format!("there is no column {}{hint}", field.flat_name())
            }
            other => other.to_string(),
        },
        DataFusionError::ResourcesExhausted(_) => {
            "this query needs more than --memory allows, in a step that cannot use the disk".into()
        }
        DataFusionError::Plan(text) | DataFusionError::Execution(text) => {
            let is_it = |(name, _): &(String, _)| {
                text.ends_with(&format!("{name}' not found"))
                    || text.ends_with(&format!("named '{name}'"))
            };
            misses
                .into_iter()
                .flatten()
                .find(is_it)
                .map_or(text.clone(), |miss| miss.1)
        }
        DataFusionError::SQL(mistake, _) => mistake.to_string().replace("sql parser error: ", ""),
        other => other.strip_backtrace(),
    };
    let place = first.diagnostic().and_then(|it| excerpt(query, it.span?));
    cause + &place.unwrap_or_default()
}
