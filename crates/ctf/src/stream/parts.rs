//! The files of one stream, and their order.

use std::sync::Arc;

use super::header::Header;
use super::survey::{Survey, SurveyedStream};
use super::times;

/// One file's share of a stream.
#[derive(Clone)]
pub struct Part {
    pub survey: Arc<Survey>,
    /// Index in [`Survey::streams`], or `None` for all the file's packets, as they come.
    pub share: Option<usize>,
    /// Its first packet, as the other files of the stream let it be believed.
    pub first: Header,
}

impl Part {
    pub fn all_of(survey: Arc<Survey>) -> impl Iterator<Item = Self> {
        let count = if survey.is_separable {
            survey.streams.len()
        } else {
            1
        };
        (0..count).map(move |index| Self {
            share: survey.is_separable.then_some(index),
            first: survey.streams[index].first.clone(),
            survey: Arc::clone(&survey),
        })
    }

    pub fn streams(&self) -> &[SurveyedStream] {
        match self.share {
            Some(share) => &self.survey.streams[share..=share],
            None => &self.survey.streams,
        }
    }

    pub fn last(&self) -> &Header {
        let lasts = self.streams().iter().map(|stream| &stream.last);
        let last = lasts.max_by_key(|last| last.place());
        last.filter(|last| last.offset != self.first.offset)
            .unwrap_or(&self.first)
    }

    /// A lone packet among those of other streams may be one of theirs, with a damaged id.
    pub fn is_doubtful(&self) -> bool {
        self.survey.streams.len() > 1 && matches!(self.streams(), [stream] if stream.packets == 1)
    }

    /// Where to start for the events at `from` and after: one checkpoint further back than they
    /// need, for the counters that losses are measured from.
    pub fn offset_before(&self, from: i64) -> u64 {
        let checkpoints = self
            .share
            .map_or(&[][..], |share| &self.survey.streams[share].checkpoints);
        let passed = checkpoints.partition_point(|&(time, _)| time < from);
        passed
            .checked_sub(2)
            .map_or(0, |index| checkpoints[index].1)
    }
}

/// Puts the files in time order, whatever damage has done to the time at which one begins.
pub fn sort(parts: &mut [Part]) {
    let mut order: Vec<_> = (0..parts.len()).collect();
    order.sort_by_key(|&index| {
        let first = &parts[index].first;
        let end = first.stated_times().and_then(|(_, end)| end);
        (
            first.place().1,
            first
                .end_cycles()
                .or(end.filter(|_| parts[index].last().offset == first.offset))
                .or(first.place().0),
        )
    });
    for (rank, &index) in order.iter().enumerate() {
        let first_at =
            |rank: Option<usize>| Some(&parts[*order.get(rank?)?].first).filter(|h| h.is_sound());
        let (previous, next) = (first_at(rank.checked_sub(1)), first_at(Some(rank + 1)));
        let part = &parts[index];
        let is_alone = part.last().offset == part.first.offset;
        // What the file's own packets have settled stands, and so does a lone packet that encloses
        // others unless its number says which of its times is wrong.
        let is_open = match is_alone {
            true => part.first.fields.sequence.is_some() || part.first.doubt.is_some(),
            false => part.first.doubt.is_none(),
        };
        if is_open && let Some(doubt) = times::doubt_among_files(previous, &part.first, next) {
            parts[index].first.doubt = Some(doubt);
        }
    }
    parts.sort_by_key(|part| part.first.place());
}
