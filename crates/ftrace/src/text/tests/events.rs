use super::payloads;

fn check(cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        assert_eq!(payloads(&[body]), [*expected], "{body}");
    }
}

fn states(letters: &[&str], form: impl Fn(&str) -> String) -> Vec<String> {
    let lines: Vec<_> = letters.iter().map(|letters| form(letters)).collect();
    let events = payloads(&lines.iter().map(String::as_str).collect::<Vec<_>>());
    let state = |event: &String| event.split(['=', ' ']).nth(8).unwrap().to_owned();
    events.iter().map(state).collect()
}

#[test]
fn a_switch_is_the_same_in_every_form() {
    let expected = "sched:sched_switch prev_comm='a:1 prev_pid=2' prev_pid=5 prev_prio=-1 prev_state=2 next_comm='7' next_pid=6 next_prio=120";
    check(&[
        (
            "sched_switch: prev_comm=a:1 prev_pid=2 prev_pid=5 prev_prio=-1 prev_state=D ==> next_comm=7 next_pid=6 next_prio=120",
            expected,
        ),
        (
            "sched_switch:   prev_comm=a:1 prev_pid=2 prev_pid=5 prev_prio=-1 prev_state=2 next_comm=7 next_pid=6 next_prio=120",
            expected,
        ),
        (
            "sched_switch:   a:1 prev_pid=2:5 [-1] D ==> 7:6 [120]",
            expected,
        ),
    ]);
}

#[test]
fn the_letters_of_any_kernel_become_todays_numbers() {
    let kernel = |state: &str| {
        format!(
            "sched_switch: prev_comm=a prev_pid=1 prev_prio=1 prev_state={state} ==> next_comm=b next_pid=2 next_prio=1"
        )
    };
    let letters = ["R", "R+", "S", "D|K", "x", "Z", "I", "D|N", "t|K"];
    assert_eq!(
        states(&letters, kernel),
        ["0", "256", "1", "2", "16", "32", "128", "128", "8"]
    );
}

#[test]
fn the_older_plugins_letters_are_put_right() {
    let plugin = |state: &str| format!("sched_switch: a:1 [1] {state} ==> b:2 [1]");
    assert_eq!(
        states(&["Z", "X", "x", "W"], plugin),
        ["16", "32", "64", "128"]
    );
    assert_eq!(
        states(&["Z", "X", "P", "I"], plugin),
        ["32", "16", "64", "128"]
    );
    assert_eq!(states(&["x", "D|W"], plugin), ["16", "2"]);
}

#[test]
fn well_known_events_get_the_kernels_fields_back() {
    check(&[
        (
            "block_rq_issue: 254,32 WS 512 () 2048 + 1 [a] b]",
            "block:block_rq_issue dev=266338336 rwbs='WS' bytes=512 cmd='' sector=2048 nr_sector=1 comm='a] b'",
        ),
        (
            "block_rq_complete: 8,0 R () 8 + 8 be,0,4 [-5]",
            "block:block_rq_complete dev=8388608 rwbs='R' cmd='' sector=8 nr_sector=8 ioprio='be,0,4' error=-5",
        ),
        (
            "sys_enter: NR 1 (1, a, 0, 0, 0, ff)",
            "raw_syscalls:sys_enter id=1 args=[1,10,0,0,0,255]",
        ),
        ("sys_exit: NR -1 = -4", "raw_syscalls:sys_exit id=-1 ret=-4"),
        (
            "softirq_entry: vec=7 [action=SCHED]",
            "irq:softirq_entry vec=7",
        ),
        (
            "sched_process_fork: comm=a pid=1 child_comm=b child_pid=2",
            "sched:sched_process_fork parent_comm='a' parent_pid=1 child_comm='b' child_pid=2",
        ),
        (
            "sched_process_exit: comm=a pid=1 prio=120 group_dead=true",
            "sched:sched_process_exit comm='a' pid=1 prio=120 group_dead='true'",
        ),
        (
            "sched_wakeup: a:1 [120] success=1 CPU:010",
            "sched:sched_wakeup comm='a' pid=1 prio=120 success=1 target_cpu=10",
        ),
        (
            "hrtimer_init: hrtimer=(____ptrval____) clockid=CLOCK_MONOTONIC mode=REL|HARD",
            "timer:hrtimer_init hrtimer='(____ptrval____)' clockid=1 mode=9",
        ),
        (
            "contention_begin: 0000000000000010 (flags=SPIN|MUTEX)",
            "lock:contention_begin lock_addr=16 flags=33",
        ),
        (
            "workqueue_execute_start: work struct 0000000000000010: function f [m]",
            "workqueue:workqueue_execute_start work=16 function='f [m]'",
        ),
    ]);
}

#[test]
fn named_system_calls_have_their_arguments() {
    let entry = "syscalls:sys_enter_close fd=16";
    check(&[
        ("sys_close(fd: 10)", entry),
        ("sys_close(unsigned int fd: 0x10)", entry),
        ("sys_enter_close:   fd: 0x00000010", entry),
        ("sys_getpid()", "syscalls:sys_enter_getpid"),
        (
            "sys_exit(error_code: 0)",
            "syscalls:sys_enter_exit error_code=0",
        ),
        (
            "sys_close -> 0xfffffffffffffff7",
            "syscalls:sys_exit_close ret=-9",
        ),
        ("sys_close -> 0xfffffff7", "syscalls:sys_exit_close ret=-9"),
        ("sys_exit_close:   0x0", "syscalls:sys_exit_close ret=0"),
    ]);
}

#[test]
fn messages_functions_and_stacks_are_events() {
    let marker = "ftrace:print ip='tracing_mark_write' buf='B|7|a=1\nmore'";
    check(&[
        ("tracing_mark_write: B|7|a=1\nmore", marker),
        ("print:    tracing_mark_write: B|7|a=1\nmore", marker),
        ("print:    ip=tracing_mark_write buf=B|7|a=1\nmore", marker),
        ("0: E", "ftrace:print ip=0 buf='E'"),
        (
            "f+0x4/0x10 [m]: hello",
            "ftrace:print ip='f+0x4/0x10 [m]' buf='hello'",
        ),
        ("only a message", "ftrace:print buf='only a message'"),
        (
            "sys_read <-do_syscall",
            "ftrace:function ip='sys_read' parent_ip='do_syscall'",
        ),
        (
            "function:     f.isra.0 <-- g",
            "ftrace:function ip='f.isra.0' parent_ip='g'",
        ),
        (
            "f(x=1) <-g",
            "ftrace:function ip='f' parent_ip='g' args='x=1'",
        ),
        ("f", "ftrace:function ip='f'"),
        (
            "<stack trace>\n => f\n => g",
            "ftrace:kernel_stack caller=['f','g']",
        ),
        (
            "user_stack:  \t=> 0x10\n\t=> 0x0",
            "ftrace:user_stack caller=['0x10']",
        ),
    ]);
}

#[test]
fn other_events_have_the_fields_that_they_name() {
    check(&[
        (
            "probe: (f+0x0/0x9) fd=-1 path=\"a b=c\" mode=0644",
            "probe text='(f+0x0/0x9)' fd=-1 path='a b=c' mode='0644'",
        ),
        (
            "ext4_x: a=0x10, b=two words, c=",
            "ext4:ext4_x a=16 b='two words' c=''",
        ),
        ("twice: a=1 a=2", "twice text='a=1 a=2'"),
        ("empty:", "empty"),
    ]);
}

#[test]
fn one_class_takes_every_shape_of_an_event() {
    let bodies = [
        "e: a=1 b=0x10",
        "e: b=none a=-2",
        "e: c=18446744073709551615",
    ];
    assert_eq!(
        payloads(&bodies),
        [
            "e a=1 b='0x10'",
            "e a=-2 b='none'",
            "e c=18446744073709551615"
        ]
    );
    let faults = [
        "page_fault_kernel: address=0x10 ip=f error_code=0x2",
        "page_fault_kernel: address=g ip=f error_code=0x2",
    ];
    assert!(payloads(&faults)[0].contains("address=16 "));
}
