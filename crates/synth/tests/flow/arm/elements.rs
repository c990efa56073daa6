//! What each packet of ETMv4 and ETE does to the flow.

use super::case::Case;

const LOOP: &str =
    "main: nop; .a: jcc main; .b: call f; .c: jmp main; f: nop; .r: ret; handler: nop; .e: iret";
const START: &str = "sync; on; at main 0";

#[test]
fn every_branch_has_an_atom_and_an_indirect_one_an_address() {
    Case::new(LOOP).gives(
        &format!("{START}; atoms ENEE; at .c; atoms E"),
        "[on] main .a main .a .b f .r .c [off to main]",
    );
}

#[test]
fn a_barrier_and_an_authenticated_branch_have_atoms_too() {
    Case::new("main: isb; .a: blraa; .b: jmp main; f: retaa").gives(
        &format!("{START}; atoms EE; at f; atoms E; at .b; atoms E"),
        "[on] main .a f .b [off to main]",
    );
}

#[test]
fn an_exception_ends_a_range_anywhere() {
    Case::new(LOOP)
        .gives(
            &format!("{START}; exception 14 .a; at handler 1; atoms E; eret; at .a 0; atoms E"),
            "[on] main [interrupt 0xe at .a to handler] handler .e .a [off to main]",
        )
        .gives(
            &format!("{START}; atoms E; exception 12 main; on; at main; atoms E"),
            "[on] main .a [interrupt 0xc at main, off] [on] main .a [off to main]",
        );
}

#[test]
fn a_system_call_is_a_branch_and_no_interrupt() {
    Case::new("main: syscall; .a: jmp main; handler: iret")
        .gives(
            &format!("{START}; exception 2 .a; at handler 1; atoms E; at .a 0; atoms E"),
            "[on] main handler .a [off to main]",
        )
        .gives(
            &format!("{START}; exception 2 .a; on; at .a; atoms E"),
            "[on] main [off] [on] .a [off to main]",
        );
}

#[test]
fn a_return_to_the_last_call_needs_no_address() {
    Case::with(LOOP, |it| it.return_stack = 4)
        .gives(
            &format!("{START}; atoms NEEE"),
            "[on] main .a .b f .r .c [off to main]",
        )
        .gives(
            &format!("{START}; atoms NEE; at f; atoms EE"),
            "[on] main .a .b f .r f .r .c [off to main]",
        );
}

#[test]
fn only_what_is_committed_has_run() {
    Case::with(LOOP, |it| it.speculation = 3)
        .gives(
            &format!("{START}; atoms ENE; cancel 2; atoms E; commit 2; atoms N"),
            "[on] main .a main .a [off to main]",
        )
        .gives(
            &format!("{START}; atoms E; mispredict; atoms E; commit 2"),
            "[on] main .a .b [off to f]",
        )
        .gives(
            &format!("{START}; atoms EEEE; discard"),
            "[on] main .a [off to main]",
        )
        .gives(
            "sync 2; commit 1; at main 0; atoms E; commit 2; atoms E; commit 2",
            "[sync] main .a [damage]",
        );
}

#[test]
fn a_source_address_passes_the_branches_before_it() {
    Case::with(
        "main: jcc main; .a: jcc main; .b: jcc f; nop; f: jmp main",
        |it| it.is_ete = true,
    )
    .gives(
        &format!("{START}; source .b; atoms E"),
        "[on] main .a .b f [off to main]",
    );
}

#[test]
fn a_q_elements_path_is_shown_only_if_there_is_no_other() {
    Case::new(LOOP)
        .gives(
            &format!("{START}; q 2 .b; atoms E"),
            "[on] main .a .b [off to f]",
        )
        .gives(
            &format!("{START}; q 9 .c; atoms E"),
            "[on] [elided] [resume] .c [off to main]",
        );
}

#[test]
fn a_transaction_commits_or_fails() {
    Case::with(LOOP, |it| it.is_ete = true)
        .gives(
            &format!("{START}; atoms E; tstart; atoms E; tcommit; atoms E"),
            "[on] main .a [transaction_begin] main* .a* [transaction_commit] main .a [off to main]",
        )
        .gives(
            &format!("{START}; atoms E; tstart; atoms E; db 06 31 70; at .c; atoms E"),
            "[on] main .a [transaction_begin] main* .a* [transaction_abort at main to .c] .c [off to main]",
        );
}

#[test]
fn a_stamp_is_the_time_of_the_branch_before_it() {
    let mut case = Case::new(LOOP);
    case.inner.shows_time = true;
    case.gives(
        &format!("{START}; time 1000; atoms E; time 1001; atoms E; time 70000"),
        "@1000 [on] main @1001 .a main @70000 .a [off to main]",
    );
}

#[test]
fn a_stamp_that_steps_back_gives_no_negative_time() {
    let case = Case::new(LOOP);
    let packets =
        format!("{START}; time 100; atoms NE; time 900; atoms E; at .c; time 200; atoms EE");
    let flow = case.open(&case.bytes(&packets), None);
    let tree = crate::frames::tree(&flow, &case.inner.program, &Default::default());
    assert_eq!(
        tree.iter().map(|it| it.1.total.nanoseconds).max(),
        Some(800)
    );
}

#[test]
fn after_a_loss_the_flow_resumes_at_the_next_sync_point() {
    let rest = "atoms NN; at f; atoms E; sync; at .c 0; atoms E";
    for (loss, gap) in [("overflow", "overflow"), ("db 08", "damage")] {
        Case::new(LOOP).gives(
            &format!("db 95 12 f7; {START}; atoms E; {loss}; {rest}"),
            &format!("[on] main .a [{gap}] [resume] .c [off to main]"),
        );
    }
}

#[test]
fn missing_code_is_one_gap_until_the_next_known_address() {
    Case::new(LOOP).gives(
        "sync; on; at f 0; atoms E; at 0x9000; atoms EN; at 0x9100; atoms E; at .c; atoms E",
        "[on] f .r [no_code] [resume] .c [off to main]",
    );
}

#[test]
fn a_sync_point_leaves_no_seam() {
    Case::new(LOOP).gives(
        &format!(
            "{START}; atoms NEE; sync; at .c 0; atoms E; sync; atoms E; sync; at main 0; atoms E"
        ),
        "[on] main .a .b f .r .c main .a main .a [off to main]",
    );
}
