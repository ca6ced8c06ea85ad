#include "fanout/validator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "catalogue/round.h"
#include "model/cell.h"

enum {
    TEST_NAME_MAX_BYTES = 128,
    LIST_ITEMS_MAX = 16384,
    HANDLE_MAX_BYTES = 256,
    FACTS_PER_JOB = 3,
};

/* Sums and ratios of numbers between these are finite as floats. */
#define AGENT_FIGURE_MIN 1e-12
#define AGENT_FIGURE_MAX 1e12

/* The state of a walk over every field of a message. */
struct walk {
    bool drops_unknown;
    size_t items;
    bool changed; /* a text was cut, or a number rounded */
};

static bool walk_message(struct walk *walk, ProtobufCMessage *message, struct error *error);

bool validator_cut_text(char *text)
{
    if (!text || strlen(text) <= VALIDATOR_TEXT_MAX_BYTES)
        return false;
    *g_utf8_prev_char(text + VALIDATOR_TEXT_MAX_BYTES + 1) = '\0';
    return true;
}

static bool check_number(double number, const ProtobufCFieldDescriptor *field, struct error *error)
{
    if (number < 0)
        return error_set(error, STATUS_INVALID, "a negative figure (%s)", field->name);
    return number <= AGENT_FIGURE_MAX ||
           error_set(error, STATUS_INVALID, "a figure over %g (%s)", AGENT_FIGURE_MAX, field->name);
}

static bool walk_item(struct walk *walk, const ProtobufCFieldDescriptor *field, void *items,
                      size_t i, struct error *error)
{
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return walk_message(walk, ((ProtobufCMessage **)items)[i], error);
    case PROTOBUF_C_TYPE_STRING:
        walk->changed |= validator_cut_text(((char **)items)[i]);
        return true;
    case PROTOBUF_C_TYPE_FLOAT: {
        float *number = &((float *)items)[i];
        if (fabsf(*number) < AGENT_FIGURE_MIN) {
            walk->changed |= *number != 0 || signbit(*number);
            *number = 0;
        }
        return check_number(*number, field, error);
    }
    /* The only repeated double is in a group's sync message, which only workers read. */
    case PROTOBUF_C_TYPE_DOUBLE:
        return field->label == PROTOBUF_C_LABEL_REPEATED ||
               check_number(((double *)items)[i], field, error);
    default:
        return true;
    }
}

static bool walk_message(struct walk *walk, ProtobufCMessage *message, struct error *error)
{
    if (!message)
        return true;
    walk->items += 1 + message->n_unknown_fields;
    if (walk->drops_unknown)
        message->n_unknown_fields = 0;
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        size_t count;
        void *items = field_items(message, field, &count);
        if (count > LIST_ITEMS_MAX)
            return error_set(error, STATUS_INVALID, "more than %d %s", LIST_ITEMS_MAX, field->name);
        if (field->label == PROTOBUF_C_LABEL_REPEATED && field->type != PROTOBUF_C_TYPE_MESSAGE)
            walk->items += count;
        for (size_t i = 0; i < count; i++)
            if (!walk_item(walk, field, items, i, error))
                return false;
    }
    return true;
}

static bool check_gpu(const struct validator *validator, int64_t gpu, struct error *error)
{
    return (gpu >= 0 && (size_t)gpu < validator->gpus) ||
           error_set(error, STATUS_INVALID, "a GPU that its facts do not list");
}

static bool check_place(const struct validator *validator, int32_t place, struct error *error)
{
    return (place < 0 && place >= PLACE_STORAGE) || check_gpu(validator, place, error);
}

static bool check_name(const char *name, struct error *error)
{
    size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_");
    return (length > 0 && length <= TEST_NAME_MAX_BYTES && !name[length]) ||
           error_set(error, STATUS_INVALID, "a malformed test name, or one of over %d bytes",
                     TEST_NAME_MAX_BYTES);
}

static bool refuse_forgery(struct error *error)
{
    return error_set(error, STATUS_INVALID, "results of a kind that only a controller can give");
}

static bool check_facts(struct validator *validator, const Fb__HostFacts *facts,
                        struct error *error)
{
    if (facts->n_gpus > GPUS_MAX)
        return error_set(error, STATUS_INVALID, "more than %d GPUs", GPUS_MAX);
    if (validator->has_facts && facts->n_gpus < validator->gpus)
        return error_set(error, STATUS_INVALID, "facts that leave out a GPU of its earlier ones");
    if (facts->imported)
        return refuse_forgery(error);
    for (size_t i = 0; i < facts->n_gpus; i++)
        if (facts->gpus[i]->index != i)
            return error_set(error, STATUS_INVALID, "GPUs out of order");
    for (size_t i = 0; i < facts->n_paths; i++)
        if (MAX(facts->paths[i]->gpu, facts->paths[i]->peer) >= facts->n_gpus)
            return error_set(error, STATUS_INVALID, "a path to a GPU that its facts do not list");
    validator->has_facts = true;
    validator->gpus = facts->n_gpus;
    return true;
}

static bool check_integrity(const Fb__Integrity *integrity, struct error *error)
{
    return !integrity || integrity->n_types <= VALIDATOR_NUMBER_TYPES_MAX ||
           error_set(error, STATUS_INVALID, "more than %d number types",
                     VALIDATOR_NUMBER_TYPES_MAX);
}

static bool check_cell(const struct validator *validator, const Fb__Cell *cell, struct error *error)
{
    if (cell->hosts || cell->n_attempts || cell->far_best > 0 || cell->far_received > 0 ||
        cell->far_share > 0 || cell->switch_limit > 0 || cell->weak_end)
        return refuse_forgery(error);
    for (size_t i = 0; cell->failure && i < cell->failure->n_gpus; i++)
        if (!check_gpu(validator, cell->failure->gpus[i], error))
            return false;
    return check_place(validator, cell->src, error) && check_place(validator, cell->dst, error) &&
           check_place(validator, cell->initiator, error) &&
           check_integrity(cell->integrity, error);
}

static bool check_keys_differ(const Fb__TestResult *test, struct error *error)
{
    if (test->n_cells < 2)
        return true;
    g_autofree Fb__Cell **sorted = g_memdup2(test->cells, test->n_cells * sizeof *sorted);
    qsort(sorted, test->n_cells, sizeof *sorted, cell_compare_pointers);
    for (size_t i = 1; i < test->n_cells; i++)
        if (cell_compare_keys(sorted[i - 1], sorted[i]) == 0)
            return error_set(error, STATUS_INVALID, "the same figure twice");
    return true;
}

static bool check_test(struct validator *validator, const Fb__TestResult *test, struct error *error)
{
    validator->tests++;
    validator->cells += test->n_cells;
    if (test->n_cells > VALIDATOR_TEST_CELLS_MAX)
        return error_set(error, STATUS_INVALID, "more than %d figures in a test",
                         VALIDATOR_TEST_CELLS_MAX);
    if (test->group || test_scope_of(catalogue_find(test->name)) != SCOPE_HOST)
        return refuse_forgery(error);
    for (size_t i = 0; i < test->n_cells; i++)
        if (!check_cell(validator, test->cells[i], error))
            return false;
    return check_name(test->name, error) && check_keys_differ(test, error);
}

static bool check_soak(struct validator *validator, const Fb__SoakPoint *point, struct error *error)
{
    validator->points++;
    for (size_t i = 0; i < point->n_figures; i++) {
        const Fb__SoakFigure *figure = point->figures[i];
        if (!check_name(figure->test, error) || !check_place(validator, figure->src, error) ||
            !check_place(validator, figure->dst, error))
            return false;
    }
    for (size_t i = 0; i < point->n_gpus; i++)
        if (!check_gpu(validator, point->gpus[i]->gpu, error))
            return false;
    return true;
}

static bool check_body(struct validator *validator, const Fb__Record *record, struct error *error)
{
    switch (record->body_case) {
    case FB__RECORD__BODY_FACTS:
        return check_facts(validator, record->facts, error);
    case FB__RECORD__BODY_TEST:
        return check_test(validator, record->test, error);
    case FB__RECORD__BODY_SOAK:
        return check_soak(validator, record->soak, error);
    default:
        return true;
    }
}

void validator_init(struct validator *validator, const Fb__JobRequest *request,
                    uint32_t from_sequence)
{
    /* When attaching to a job that is under way, its facts have already gone to an earlier
     * controller. */
    *validator = (struct validator){
        .gives_tests = request->kind == FB__JOB_REQUEST__KIND__MEASURE && !request->stepped,
        .next_sequence = from_sequence,
        .gpus = from_sequence ? GPUS_MAX : 0,
    };
}

static bool within(size_t count, size_t most, const char *what, struct error *error)
{
    return count <= most || error_set(error, STATUS_INVALID,
                                      "more results than any job gives: over %zu %s", most, what);
}

static bool check_totals(const struct validator *validator, struct error *error)
{
    bool full = validator->gives_tests;
    return within(validator->next_sequence + 1, VALIDATOR_RECORDS_MAX, "records", error) &&
           within(validator->size_bytes,
                  full ? VALIDATOR_BYTES_MAX : FACTS_PER_JOB * VALIDATOR_FACTS_BYTES_MAX, "bytes",
                  error) &&
           within(validator->items,
                  full ? VALIDATOR_ITEMS_MAX : FACTS_PER_JOB * VALIDATOR_FACTS_ITEMS_MAX, "items",
                  error) &&
           within(validator->tests, VALIDATOR_TESTS_MAX, "tests", error) &&
           within(validator->points, VALIDATOR_POINTS_MAX, "points of a soak", error) &&
           within(validator->cells, VALIDATOR_CELLS_MAX, "figures", error);
}

bool validator_accept(struct validator *validator, Fb__Record *record, struct error *error)
{
    if (record->sequence != validator->next_sequence)
        return error_set(error, STATUS_INVALID, "a record out of sequence");
    struct walk walk = {0};
    if (!walk_message(&walk, &record->base, error) || !check_body(validator, record, error))
        return false;
    size_t size_bytes = protobuf_c_message_get_packed_size(&record->base);
    if (record->body_case == FB__RECORD__BODY_FACTS &&
        !(within(size_bytes, VALIDATOR_FACTS_BYTES_MAX, "bytes of facts", error) &&
          within(walk.items, VALIDATOR_FACTS_ITEMS_MAX, "items of facts", error)))
        return false;
    validator->unchanged_bytes = walk.changed ? 0 : size_bytes;
    validator->size_bytes += size_bytes;
    validator->items += walk.items;
    if (!check_totals(validator, error))
        return false;
    validator->next_sequence++;
    return true;
}

bool validator_check_reply(Fb__GroupReply *reply, struct error *error)
{
    for (size_t i = 0; i < reply->n_shares; i++)
        if (reply->shares[i]->handle.len > HANDLE_MAX_BYTES)
            return error_set(error, STATUS_INVALID, "a handle of over %d bytes", HANDLE_MAX_BYTES);
    if (reply->vote && reply->vote->n_values > ROUND_FLOWS_MAX)
        return error_set(error, STATUS_INVALID, "too long a sync message");
    return walk_message(&(struct walk){.drops_unknown = true}, &reply->base, error);
}
