#include "fanout/unknown_values.h"

#include "catalogue/catalogue.h"
#include "model/cell.h"

static bool is_known(const ProtobufCEnumDescriptor *type, int value)
{
    return protobuf_c_enum_descriptor_get_value(type, value) != NULL;
}

static char *explain(struct arena *arena, const char *what, const char *agents_words)
{
    return arena_printf(arena,
                        "the agent gives %s that this controller does not know%s%s%s; upgrade the "
                        "controller",
                        what, *agents_words ? " (" : "", agents_words, *agents_words ? ")" : "");
}

/* An unknown kind of failure blames no GPU, but also keeps its host from passing. */
static bool replace_in_failure(struct arena *arena, Fb__Failure *failure)
{
    if (!failure || is_known(&fb__failure__kind__descriptor, (int)failure->kind))
        return false;
    failure->kind = FB__FAILURE__KIND__UNMEASURED;
    failure->message = explain(arena, "a kind of failure", failure->message);
    return true;
}

static bool settle_cell(struct arena *arena, Fb__Cell *cell)
{
    bool changed = replace_in_failure(arena, cell->failure);
    if (!cell->transport || is_known(&fb__transport__rdma__descriptor, (int)cell->transport->rdma))
        return changed;
    cell->transport->rdma = FB__TRANSPORT__RDMA__RDMA_UNKNOWN;
    return true;
}

/* A cell with an unknown kind of end or parameter must be dropped, or it would be taken for another
 * cell. */
static bool has_known_key(const Fb__Cell *cell)
{
    return MIN(MIN(cell->src, cell->dst), cell->initiator) >= PLACE_STORAGE &&
           !(cell->params && cell->params->base.n_unknown_fields);
}

/* A test that is not in the catalogue is compared with nothing, so any unit is accepted for it. */
static bool has_known_unit(const Fb__TestResult *result)
{
    const struct test *test = catalogue_find(result->name);
    return !test || !result->n_cells ||
           (g_str_equal(result->unit, unit_name(test->unit)) &&
            !result->lower_is_better == !unit_lower_is_better(test->unit));
}

/* Drops the figures that this release cannot interpret, and keeps the failures. */
static bool replace_in_test(struct arena *arena, Fb__TestResult *result)
{
    char *reason = NULL;
    const struct test *test = catalogue_find(result->name);
    /* Only the result of a test that the agent lacks has no settings. */
    bool changed = test && test->optional && !result->settings &&
                   result->status == FB__TEST_RESULT__STATUS__SKIPPED;
    if (changed)
        result->status = FB__TEST_RESULT__STATUS__WAIVED;
    if (!is_known(&fb__test_result__status__descriptor, (int)result->status))
        reason = explain(arena, "a status", result->reason);
    else if (!has_known_unit(result))
        reason = explain(arena, "a unit for this test", result->unit);
    size_t kept = 0;
    bool faulty = false;
    for (size_t i = 0; i < result->n_cells; i++) {
        Fb__Cell *cell = result->cells[i];
        changed |= settle_cell(arena, cell);
        if (!has_known_key(cell) || (reason && !cell->failure))
            continue;
        faulty |= cell_is_fault(cell);
        result->cells[kept++] = cell;
    }
    if (!reason && kept < result->n_cells)
        reason = explain(arena, "a kind of figure", result->reason);
    if (!reason)
        return changed;
    result->n_cells = kept;
    result->status = faulty ? FB__TEST_RESULT__STATUS__ERROR : FB__TEST_RESULT__STATUS__SKIPPED;
    result->reason = reason;
    return true;
}

static bool settle_soak(Fb__SoakPoint *point)
{
    size_t kept = 0;
    for (size_t i = 0; i < point->n_figures; i++)
        if (MIN(point->figures[i]->src, point->figures[i]->dst) >= PLACE_STORAGE)
            point->figures[kept++] = point->figures[i];
    bool changed = kept < point->n_figures;
    point->n_figures = kept;
    return changed;
}

static bool settle_facts(Fb__HostFacts *facts)
{
    bool changed = false;
    for (size_t i = 0; i < facts->n_paths; i++) {
        if (is_known(&fb__peer_path__route__descriptor, (int)facts->paths[i]->route))
            continue;
        facts->paths[i]->route = FB__PEER_PATH__ROUTE__ROUTE_UNKNOWN;
        changed = true;
    }
    return changed;
}

static bool settle_end(struct arena *arena, Fb__JobEnd *end)
{
    if (is_known(&fb__job_end__state__descriptor, (int)end->state))
        return false;
    end->state = FB__JOB_END__STATE__ERROR;
    end->reason = explain(arena, "an end to its job", end->reason);
    return true;
}

bool unknown_values_replace_in_record(struct arena *arena, Fb__Record *record)
{
    switch (record->body_case) {
    case FB__RECORD__BODY_FACTS:
        return settle_facts(record->facts);
    case FB__RECORD__BODY_TEST:
        return replace_in_test(arena, record->test);
    case FB__RECORD__BODY_SOAK:
        return settle_soak(record->soak);
    case FB__RECORD__BODY_END:
        return settle_end(arena, record->end);
    default:
        return false;
    }
}

void unknown_values_replace_in_reply(struct arena *arena, Fb__GroupReply *reply)
{
    replace_in_failure(arena, reply->failure);
    for (size_t i = 0; i < reply->n_figures; i++)
        settle_cell(arena, reply->figures[i]);
}
