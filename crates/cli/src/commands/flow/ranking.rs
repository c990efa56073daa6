//! `flow --show calls --sort`.

use sillage_flow::calls::{Amounts, Ranking, Rules, Tracker};
use sillage_flow::{Choice, Faults};
use sillage_model::{ByteBuffer, Severity, did_you_mean};
use sillage_render::flow::{put_ranked, ranked_columns};

use super::stream::Stream;
use super::{Request, Weight};
use crate::report::{self, Failure};

/// Without `--limit`.
const LISTED: u64 = 20;

pub fn run(request: &Request<'_>, weight: Weight) -> Result<Faults, Failure> {
    let (arguments, flow) = (request.arguments, request.flow);
    weight.check("--sort", flow).map_err(Failure::Usage)?;
    let weigh = |amounts: Amounts| weight.of(amounts);
    let most = usize::try_from(arguments.limit.unwrap_or(LISTED)).unwrap_or(usize::MAX);
    let mut ranking = Ranking::new(Rules {
        names: request.choice.function,
        weigh: &weigh,
        most,
        most_depth: arguments
            .depth
            .map_or(usize::MAX, |depth| depth.get() as usize),
    });
    // `--nth` counts in the same parts, so the numbers agree.
    let everywhere = Request {
        choice: Choice {
            function: None,
            ..request.choice.clone()
        },
        ..*request
    };
    let (mut tracker, mut instructions) = (Tracker::new(flow), 0);
    let faults = everywhere.read_all(|part| {
        if part.is_chosen {
            instructions += part.piece.instructions();
        }
        ranking.is_chosen = part.is_chosen;
        tracker.follow(&part.piece, &mut ranking);
    });
    tracker.finish(&mut ranking);

    let calls = ranking.finish();
    let mut stream = Stream::new(&arguments.output, &ranked_columns(), None)?;
    let mut text = ByteBuffer::default();
    for call in &calls {
        let function = tracker.functions.get(call.function);
        put_ranked(flow, stream.form, call, function, &mut text);
    }
    _ = stream.write(text.as_slice());
    stream.finish()?;
    // With no instruction, the reason has been given.
    if calls.is_empty() && most > 0 && instructions > 0 {
        let why = match arguments.function.first() {
            Some(name) => {
                let names = tracker.functions.all().iter().filter_map(|it| it.name);
                let suggestion = did_you_mean(name, names);
                format!("no call of {name} begins in what the filters leave{suggestion}")
            }
            None => "no call begins in what the filters leave".into(),
        };
        report::say(Severity::Note, &why);
    }
    Ok(faults)
}
