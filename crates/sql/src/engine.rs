//! DataFusion, set up for some traces.

use std::io::{self, ErrorKind};
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::common::{exec_err, plan_err};
use datafusion::error::{DataFusionError, Result as Answer};
use datafusion::execution::memory_pool::{FairSpillPool, TrackConsumersPool};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::planner::object_name_to_table_reference;
use datafusion::sql::sqlparser::ast;
use datafusion::sql::sqlparser::dialect::GenericDialect;
use datafusion::sql::sqlparser::tokenizer::{Token, Tokenizer};
use futures::StreamExt;
use sillage_model::leftovers::TempFolder;
use sillage_tables::{Source, type_name};
use tokio::runtime::Runtime;

use crate::catalog::Tables;
use crate::output::{Output, Style};

/// DataFusion's names for where a table is, if a query does not say.
const CATALOG: &str = "datafusion";
pub const MAIN: &str = "public";

/// DataFusion recurses once for each operator of a chain, such as one of ORs. This is room for the longest.
pub const STACK_BYTES: usize = 256 << 20;
const MOST_WORDS: usize = 4000;

pub struct Engine {
    runtime: Runtime,
    context: SessionContext,
    traces: Vec<(String, Arc<Tables>)>,
    style: Style,
    _spills: TempFolder,
}

fn texts<const N: usize>(names: [&str; N], rows: &[[Option<String>; N]]) -> Answer<RecordBatch> {
    let column = |place: usize| {
        Arc::new(StringArray::from_iter(
            rows.iter().map(|row| row[place].as_deref()),
        )) as ArrayRef
    };
    Ok(RecordBatch::try_from_iter(
        names.into_iter().zip((0..N).map(column)),
    )?)
}

impl Engine {
    /// A trace with no name has the tables that a query names alone.
    pub fn new(
        sources: Vec<(Option<String>, Arc<Source>)>,
        memory: usize,
        jobs: usize,
        style: Style,
    ) -> Result<Self, String> {
        let spills =
            TempFolder::new_in(&std::env::temp_dir()).map_err(|it| format!("TMPDIR: {it}"))?;
        let pool = TrackConsumersPool::new(FairSpillPool::new(memory), NonZeroUsize::MIN);
        let environment = RuntimeEnvBuilder::new()
            .with_memory_pool(Arc::new(pool))
            .with_temp_file_path(spills.path());
        let config = SessionConfig::new()
            .with_target_partitions(jobs)
            .with_sort_spill_reservation_bytes((memory / 8 / jobs).min(10 << 20))
            .set_bool("datafusion.sql_parser.collect_spans", true);
        let context = SessionContext::new_with_config_rt(
            config,
            environment.build_arc().map_err(|it| it.to_string())?,
        );
        let sources = Vec::from_iter(
            sources
                .into_iter()
                .map(|it| (it.0.unwrap_or(MAIN.into()), it.1)),
        );
        context.register_udf(crate::meaning::function(sources.clone()));
        let mut traces = Vec::<(String, _)>::new();
        for (name, source) in sources {
            let tables = Arc::new(Tables::new(source));
            if traces.iter().any(|it| it.0 == name) {
                return Err(format!("--trace: the name {name} is taken"));
            }
            let catalog = context
                .catalog(CATALOG)
                .ok_or("DataFusion has no catalog")?;
            catalog
                .register_schema(&name, tables.clone())
                .map_err(|it| it.to_string())?;
            traces.push((name, tables));
        }
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime
            .worker_threads(jobs)
            .thread_stack_size(STACK_BYTES)
            .enable_time()
            .build();
        Ok(Self {
            runtime: runtime.map_err(|it| it.to_string())?,
            context,
            traces,
            style,
            _spills: spills,
        })
    }

    /// Writes the rows of each statement in `text`, until `stop` is set.
    pub fn answer(&self, text: &str, stop: &AtomicBool) -> Result<(), String> {
        self.traces.iter().for_each(|it| _ = it.1.take_miss());
        let answers = async {
            let tokens = tokens(text).unwrap_or_default();
            let is_word = |it: &&Token| {
                !matches!(
                    it,
                    Token::Comma | Token::Number(..) | Token::SingleQuotedString(_)
                )
            };
            if tokens
                .split(|it| *it == Token::SemiColon)
                .any(|it| it.iter().filter(is_word).count() > MOST_WORDS)
            {
                return plan_err!(
                    "a statement may have {MOST_WORDS} words and operators; a long list fits in IN (...)"
                );
            }
            for statement in DFParser::parse_sql(text)? {
                let mut running = std::pin::pin!(self.run(statement));
                loop {
                    match tokio::time::timeout(Duration::from_millis(50), &mut running).await {
                        _ if stop.load(Ordering::Relaxed) => return exec_err!("interrupted"),
                        Ok(outcome) => break outcome?,
                        Err(_) => {}
                    }
                }
            }
            Ok(())
        };
        match self.runtime.block_on(answers) {
            Err(DataFusionError::IoError(cause)) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
            answered => answered.map_err(|error| {
                let miss = self.traces.iter().find_map(|it| it.1.take_miss());
                crate::mistakes::message(
                    &error,
                    text,
                    miss,
                    &Vec::from_iter(self.traces.iter().map(|it| &*it.0)),
                )
            }),
        }
    }

    async fn run(&self, statement: Statement) -> Answer<()> {
        let mut stdout = io::stdout();
        if let Some(rows) = self.describe(&statement).await? {
            let output = Output::new(rows.schema(), self.style);
            return output
                .write(&mut stdout, futures::stream::iter([Ok(rows)]))
                .await;
        }
        let plan = self.context.state().statement_to_plan(statement).await?;
        let rows = self
            .context
            .execute_logical_plan(plan)
            .await?
            .execute_stream()
            .await?;
        let output = Output::new(rows.schema(), self.style);
        // Rows that are always ready must not keep Ctrl-C from being heard.
        let rows = rows.then(async |batch| {
            tokio::task::yield_now().await;
            batch
        });
        output.write(&mut stdout, Box::pin(rows)).await
    }

    /// SHOW TABLES and DESCRIBE, with the meanings that DataFusion's own would leave out.
    async fn describe(&self, statement: &Statement) -> Answer<Option<RecordBatch>> {
        let Statement::Statement(statement) = statement else {
            return Ok(None);
        };
        match &**statement {
            ast::Statement::ShowTables { show_options, .. }
                if show_options.filter_position.is_some() =>
            {
                plan_err!("SHOW TABLES takes no filter")
            }
            ast::Statement::ShowTables { .. } => {
                let mut rows = Vec::new();
                for (trace, tables) in &self.traces {
                    let prefix = if trace == MAIN {
                        String::new()
                    } else {
                        format!("{trace}.")
                    };
                    let all = tables.descriptions().into_iter();
                    rows.extend(
                        all.map(|(name, description)| {
                            [Some(format!("{prefix}{name}")), description]
                        }),
                    );
                }
                texts(["name", "description"], &rows).map(Some)
            }
            ast::Statement::ExplainTable { table_name, .. } => {
                let name = object_name_to_table_reference(table_name.clone(), true)?;
                let schema = self.context.table_provider(name).await?.schema();
                let rows = Vec::from_iter(schema.fields().iter().map(|field| {
                    let [unit, description] =
                        ["unit", "description"].map(|key| field.metadata().get(key).cloned());
                    [
                        Some(field.name().clone()),
                        Some(type_name(field.data_type())),
                        unit,
                        description,
                    ]
                }));
                texts(["name", "type", "unit", "description"], &rows).map(Some)
            }
            _ => Ok(None),
        }
    }
}

/// Without blanks and comments. `None` if a quotation or a comment is still open.
pub fn tokens(text: &str) -> Option<Vec<Token>> {
    let mut tokens = Tokenizer::new(&GenericDialect, text).tokenize().ok()?;
    tokens.retain(|it| !matches!(it, Token::Whitespace(_)));
    Some(tokens)
}
