//! A table as DataFusion scans it: only the columns, the times and the events that a query needs.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::ScalarValue;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{
    BinaryExpr, Expr, Operator, TableProviderFilterPushDown, TableType,
};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::{
    RecordBatchReceiverStreamBuilder, RecordBatchStreamAdapter,
};
use datafusion::physical_plan::streaming::{PartitionStream, StreamingTableExec};
use futures::StreamExt;
use sillage_system::Filter;
use sillage_tables::{Scan, Source, Table};

#[derive(Clone)]
pub struct Provider(pub Arc<(Arc<Source>, Table)>);

impl fmt::Debug for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1.name)
    }
}

fn is_column(expression: &Expr, name: &str) -> bool {
    matches!(expression, Expr::Column(column) if column.name == name)
}

/// The only values that `name` can have where this holds.
fn names_in(condition: &Expr) -> Option<Vec<String>> {
    let text = |value: &Expr| Some(value.as_literal()?.try_as_str()??.to_owned());
    match condition {
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Eq,
            right,
        }) if is_column(left, "name") => Some(vec![text(right)?]),
        Expr::BinaryExpr(BinaryExpr {
            left,
            op: Operator::Or,
            right,
        }) => Some([names_in(left)?, names_in(right)?].concat()),
        Expr::InList(list) if !list.negated && is_column(&list.expr, "name") => {
            list.list.iter().map(text).collect()
        }
        _ => None,
    }
}

/// The filter keeps at least the rows for which all the conditions hold.
fn filter_for(table: &Table, conditions: &[Expr]) -> Filter {
    let mut filter = Filter::default();
    for condition in conditions.iter().filter(|_| table.is_of_events()) {
        if let Some(names) = names_in(condition).filter(|_| table.name == "events") {
            filter.events = names;
        }
        if let Expr::BinaryExpr(BinaryExpr { left, op, right }) = condition
            && is_column(left, table.schema.field(0).name())
            && let Some(&ScalarValue::Int64(Some(time))) = right.as_literal()
        {
            if matches!(op, Operator::Eq | Operator::Gt | Operator::GtEq) {
                filter.begin = filter.begin.max(Some(time));
            }
            if matches!(op, Operator::Eq | Operator::Lt | Operator::LtEq) {
                filter.end = filter.end.into_iter().chain(time.checked_add(1)).min();
            }
        }
    }
    filter
}

#[async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.0.1.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(
        &self,
        conditions: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; conditions.len()])
    }

    async fn scan(
        &self,
        _: &dyn Session,
        columns: Option<&[usize]>,
        conditions: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let (source, table) = &*self.0;
        let names = columns
            .map(|all| Vec::from_iter(all.iter().map(|&it| table.schema.field(it).name().clone())));
        let scan = table
            .scan(source, names.as_deref(), filter_for(table, conditions))
            .map_err(DataFusionError::Plan)?;
        let (schema, pass) = (
            scan.schema.clone(),
            Arc::new(Pass(self.clone(), Arc::new(scan))),
        );
        Ok(Arc::new(StreamingTableExec::try_new(
            schema,
            vec![pass],
            None,
            [],
            false,
            limit,
        )?))
    }
}

struct Pass(Provider, Arc<Scan>);

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Ends a pass whose rows nobody wants any more.
struct StopOnDrop(Arc<AtomicBool>);

impl Drop for StopOnDrop {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl PartitionStream for Pass {
    fn schema(&self) -> &SchemaRef {
        &self.1.schema
    }

    fn execute(&self, _: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.1.schema.clone(), 8);
        let (send, provider, scan, stop) = (
            stream.tx(),
            self.0.clone(),
            self.1.clone(),
            Arc::new(AtomicBool::new(false)),
        );
        let guard = StopOnDrop(stop.clone());
        stream.spawn_blocking(move || {
            let (source, table) = &*provider.0;
            let damage = table.read(source, &scan, &stop, &mut |rows| {
                _ = send.blocking_send(Ok(rows))
            });
            damage
                .map(crate::warn_of)
                .map_err(DataFusionError::Execution)
        });
        let rows = stream.build().inspect(move |_| _ = &guard);
        Box::pin(RecordBatchStreamAdapter::new(self.1.schema.clone(), rows))
    }
}

#[cfg(test)]
mod tests {
    use datafusion::prelude::{col, lit};

    use super::*;

    #[test]
    fn times_and_names_reach_the_reader_only_where_that_is_safe() {
        let paths = vec![
            concat!(
                env!("CARGO_MANIFEST_DIR"),
                "/../../samples/rtems-fatal-dump.log"
            )
            .into(),
        ];
        let source = sillage_tables::Opening {
            paths,
            jobs: 1,
            ..Default::default()
        }
        .open()
        .unwrap();
        let pushed = |table: &str, conditions: &[Expr]| {
            let filter = filter_for(&source.table(table).unwrap(), conditions);
            (filter.begin, filter.end, filter.events.join(" "))
        };
        let (time, name) = (|| col("time_ns"), || col("name"));
        let range = [
            time().gt_eq(lit(5i64)),
            time().lt_eq(lit(9i64)),
            time().lt(lit(20i64)),
            name().eq(lit("a")).or(name().eq(lit("b"))),
        ];
        assert_eq!(pushed("events", &range), (Some(5), Some(10), "a b".into()));
        assert_eq!(pushed("threads", &range), (None, None, String::new()));
        let loose = [
            name().eq(lit("a")).or(time().gt(lit(5i64))),
            name().in_list(vec![lit("a")], true),
            time().lt_eq(lit(i64::MAX)),
        ];
        assert_eq!(pushed("events", &loose), (None, None, String::new()));
    }
}
