//! The formatter's frames.

/// Bytes with their trace IDs, in frames that are padded with the ID 0.
pub fn of(bytes: &[(u8, u8)]) -> Vec<u8> {
    let (mut frames, mut id, mut at) = (Vec::new(), None, 0);
    let item = |at: usize| bytes.get(at).copied().unwrap_or_default();
    while at < bytes.len() {
        let mut frame = [0; 16];
        for slot in (0..15).step_by(2) {
            let ((first_id, first), (second_id, second)) = (item(at), item(at + 1));
            let (even, flag, odd) = match slot < 14 {
                has_room if id != Some(first_id) => {
                    id = Some(first_id);
                    (first_id << 1 | 1, 0, has_room.then_some(first))
                }
                // An ID has no place after an even byte, so it goes before it and starts late.
                true if second_id != first_id => {
                    id = Some(second_id);
                    (second_id << 1 | 1, 1, Some(first))
                }
                has_room => {
                    at += 1;
                    (first & !1, first & 1, has_room.then_some(second))
                }
            };
            frame[slot] = even;
            frame[15] |= flag << (slot / 2);
            if let Some(odd) = odd {
                (frame[slot + 1], at) = (odd, at + 1);
            }
        }
        frames.extend(frame);
    }
    frames
}
