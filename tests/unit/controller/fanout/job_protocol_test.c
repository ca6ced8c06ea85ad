/* A record is stored as the agent encoded it only if those bytes say just what was validated. */
#include "unit/unit.h"

#include "base/message.h"
#include "fanout/job_protocol.h"

#define NEW(arena, name) message_new(arena, &fb__##name##__descriptor)

static Fb__Record *make_record(struct arena *arena)
{
    Fb__Record *record = NEW(arena, record);
    record->body_case = FB__RECORD__BODY_TEST;
    record->test = NEW(arena, test_result);
    record->test->name = "a_later_test";
    record->test->reason = arena_printf(arena, "%200s", "so that its size takes two bytes");
    Fb__Cell *cell = NEW(arena, cell);
    cell->src = cell->dst = cell->initiator = -1;
    cell->value = 50;
    MESSAGE_APPEND(arena, record->test, cells, cell);
    return record;
}

/* Receives the record's envelope, encoded `copies` times in one frame. */
static GBytes *receive(Fb__Record *record, int copies)
{
    g_autoptr(Arena) arena = arena_create();
    Fb__Envelope sent = FB__ENVELOPE__INIT;
    sent.body_case = FB__ENVELOPE__BODY_RECORD;
    sent.record = record;
    g_autoptr(GBytes) once = message_encode(&sent.base);
    g_autoptr(GByteArray) frame = g_byte_array_new();
    for (int i = 0; i < copies; i++)
        g_byte_array_append(frame, g_bytes_get_data(once, NULL), g_bytes_get_size(once));
    Fb__Envelope *envelope = message_decode(arena, &fb__envelope__descriptor, frame->data,
                                            frame->len, &(struct error){0});
    struct job_protocol protocol;
    job_protocol_init(&protocol, NEW(arena, job_request), "gpu01", 0);
    protocol.greeted = protocol.asked = true;
    assert_true(job_protocol_receive(&protocol, arena, envelope));
    GBytes *kept =
        job_protocol_record_as_sent(&protocol, (ProtobufCBinaryData){frame->len, frame->data});
    job_protocol_fini(&protocol);
    return kept;
}

static void an_ordinary_record_is_kept_as_sent(void **state)
{
    g_autoptr(Arena) arena = arena_create();
    Fb__Record *record = make_record(arena);
    g_autoptr(GBytes) encoded = message_encode(&record->base);
    g_autoptr(GBytes) kept = receive(record, 1);
    assert_non_null(kept);
    assert_true(g_bytes_equal(kept, encoded));
}

static void a_record_that_is_overwritten_in_its_frame_is_not(void **state)
{
    g_autoptr(Arena) arena = arena_create();
    assert_null(receive(make_record(arena), 2));
}

static void a_record_that_was_changed_is_not(void **state)
{
    g_autoptr(Arena) arena = arena_create();
    Fb__Record *record = make_record(arena);
    record->test->cells[0]->spread = 1e-20F;
    assert_null(receive(record, 1));

    record = make_record(arena);
    record->test->reason = arena_printf(arena, "%*s", VALIDATOR_TEXT_MAX_BYTES + 1, "");
    assert_null(receive(record, 1));

    /* This change leaves the size as it was. */
    record = make_record(arena);
    record->test->name = "nic_loopback_write";
    record->test->status = FB__TEST_RESULT__STATUS__SKIPPED;
    record->test->n_cells = 0;
    assert_null(receive(record, 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_ordinary_record_is_kept_as_sent),
        cmocka_unit_test(a_record_that_is_overwritten_in_its_frame_is_not),
        cmocka_unit_test(a_record_that_was_changed_is_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
