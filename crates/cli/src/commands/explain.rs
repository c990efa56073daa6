//! `sillage explain`.
#[derive(clap::Args)]
pub struct Explain {}
impl Explain {
    pub fn run(self) -> crate::Outcome {
        Ok(crate::report::Status::Done)
    }
}
