//! What is wrong with a query, and where.

use datafusion::common::{SchemaError, Span};
use datafusion::error::DataFusionError;
use sillage_model::did_you_mean;

use crate::engine::MAIN;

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

fn missing_table(message: &str) -> Option<&str> {
    let planned = message
        .strip_prefix("table '")
        .and_then(|it| it.strip_suffix("' not found"));
    planned.or_else(|| message.strip_prefix("No table named '")?.strip_suffix('\''))
}

/// `misses` are the tables that were looked for in vain, each with why.
pub fn message(
    error: &DataFusionError,
    query: &str,
    misses: Option<Vec<(String, String)>>,
    traces: &[&str],
) -> String {
    let first = error.iter().next().unwrap_or(error);
    let place = first
        .diagnostic()
        .and_then(|it| excerpt(query, it.span?))
        .unwrap_or_default();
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
            let Some(wanted) = missing_table(text) else {
                return text.clone() + &place;
            };
            let is_it = |(name, _): &(String, _)| {
                wanted
                    .strip_suffix(name.as_str())
                    .is_some_and(|it| it.is_empty() || it.ends_with('.'))
            };
            let hint = || {
                let names = Vec::from_iter(traces.iter().map(|&it| {
                    if it == MAIN {
                        "TABLE".into()
                    } else {
                        format!("{it}.TABLE")
                    }
                }));
                let wanted = wanted
                    .trim_start_matches("datafusion.")
                    .trim_start_matches("public.");
                format!("there is no table {wanted}; write {}", names.join(" or "))
            };
            misses
                .into_iter()
                .flatten()
                .find(is_it)
                .map_or_else(hint, |miss| miss.1)
        }
        DataFusionError::SQL(mistake, _) => mistake.to_string().replace("sql parser error: ", ""),
        other => other.strip_backtrace(),
    };
    cause + &place
}
