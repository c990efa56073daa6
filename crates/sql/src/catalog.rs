//! One trace's tables, as DataFusion looks them up.

use std::fmt;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use datafusion::catalog::{MemorySchemaProvider, SchemaProvider, TableProvider};
use datafusion::error::Result;
use sillage_tables::{Source, Table};

use crate::provider::Provider;

pub struct Tables {
    source: Arc<Source>,
    /// The user's own views and tables.
    own: MemorySchemaProvider,
    /// Each name that was not found, with why. DataFusion also asks for those that a WITH defines.
    misses: Mutex<Vec<(String, String)>>,
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tables")
    }
}

impl Tables {
    pub fn new(source: Arc<Source>) -> Self {
        Self {
            source,
            own: MemorySchemaProvider::new(),
            misses: Mutex::default(),
        }
    }

    pub fn take_miss(&self) -> Option<Vec<(String, String)>> {
        Some(std::mem::take(&mut *self.misses.lock().ok()?)).filter(|it| !it.is_empty())
    }

    pub fn descriptions(&self) -> Vec<(String, Option<String>)> {
        let tables = self
            .source
            .table_names()
            .into_iter()
            .filter_map(|name| self.source.table(&name).ok());
        let described = tables.map(|table| {
            (
                table.name,
                table.schema.metadata().get("description").cloned(),
            )
        });
        self.own
            .table_names()
            .into_iter()
            .map(|name| (name, None))
            .chain(described)
            .collect()
    }

    fn spare(&self, name: &str) -> Result<()> {
        match self.find(name) {
            Ok(_) => datafusion::common::plan_err!(
                "{name} is one of the trace's tables, which cannot be changed"
            ),
            Err(_) => Ok(()),
        }
    }

    /// A name that is not in quotes has come in lower case.
    fn find(&self, name: &str) -> std::result::Result<Table, String> {
        self.source.table(name).or_else(|miss| {
            let names = self.source.table_names();
            self.source.table(
                names
                    .iter()
                    .find(|it| it.eq_ignore_ascii_case(name))
                    .ok_or(miss)?,
            )
        })
    }
}

#[async_trait]
impl SchemaProvider for Tables {
    fn table_names(&self) -> Vec<String> {
        [self.own.table_names(), self.source.table_names()].concat()
    }

    async fn table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        match self.find(name) {
            Ok(table) => Ok(Some(Arc::new(Provider(Arc::new((
                self.source.clone(),
                table,
            )))))),
            Err(miss) => {
                self.misses
                    .lock()
                    .iter_mut()
                    .for_each(|all| all.push((name.into(), miss.clone())));
                self.own.table(name).await
            }
        }
    }

    fn register_table(
        &self,
        name: String,
        table: Arc<dyn TableProvider>,
    ) -> Result<Option<Arc<dyn TableProvider>>> {
        self.spare(&name)?;
        self.own.register_table(name, table)
    }

    fn deregister_table(&self, name: &str) -> Result<Option<Arc<dyn TableProvider>>> {
        self.spare(name)?;
        self.own.deregister_table(name)
    }

    fn table_exist(&self, name: &str) -> bool {
        self.own.table_exist(name) || self.find(name).is_ok()
    }
}
