#include "worker/trial.h"

#include <stdarg.h>

static bool can_block(const Fb__Flow *flow)
{
    return flow->engine == FB__ENGINE__STAGED || flow->src->kind == FB__ENDPOINT__KIND__PAGEABLE ||
           flow->dst->kind == FB__ENDPOINT__KIND__PAGEABLE;
}

struct trial *trial_prepare(struct arena *arena, struct rig *rig, struct watch *watch,
                            const Fb__Step__Prepare *step, struct error *error)
{
    const Fb__Round *round = step->round;
    struct trial *trial = arena_alloc(arena, sizeof *trial);
    *trial = (struct trial){rig,
                            watch,
                            arena,
                            round,
                            step->settings,
                            step->whole_buffer,
                            .gated = !rig->facts->confidential_computing,
                            .n_lanes = round->n_flows,
                            .lanes = arena_alloc(arena, round->n_flows * sizeof(struct lane))};
    struct flow_layout layouts[ROUND_FLOWS_MAX];
    round_lay_out(round, step->settings->buffer_mib * MIB, layouts);
    if (rig_reserve(rig, step->pools, step->n_pools, step->settings->no_affinity))
        watch_settle(watch);

    size_t streams[GPUS_MAX] = {0};
    for (size_t i = 0; i < round->n_flows; i++) {
        const Fb__Flow *flow = round->flows[i];
        struct lane *lane = &trial->lanes[i];
        *lane = (struct lane){flow, .seed = rig_new_seed(rig)};
        trial->gated &= !can_block(flow);
        if (!rig_span(rig, flow->src, layouts[i].src, &lane->src, error) ||
            !rig_span(rig, flow->dst, layouts[i].dst, &lane->dst, error) ||
            !rig_stream(rig, flow->initiator, streams[flow->initiator]++, &lane->stream, error))
            return NULL;
    }
    return rig_connect(rig, round, error) ? trial : NULL;
}

bool trial_run(struct trial *trial, Fb__Reply *reply, struct error *error)
{
    static bool (*const RUNNERS[])(struct trial *, struct error *) = {
        [FB__ROUND__KIND__TRAIN] = train_run,           [FB__ROUND__KIND__TOTAL] = train_run,
        [FB__ROUND__KIND__CHASE] = chase_run,           [FB__ROUND__KIND__LAUNCH] = launch_run,
        [FB__ROUND__KIND__COLLECTIVE] = collective_run,
    };
    trial->reply = reply;
    for (size_t i = 0; i < trial->n_lanes; i++) {
        windows_init(&trial->lanes[i].windows);
        trial->lanes[i].figure = message_new(trial->arena, &fb__cell__descriptor);
    }
    bool ok = RUNNERS[trial->round->kind](trial, error) &&
              watch_look(trial->watch, round_gpus(trial->round), error);
    for (size_t i = 0; i < trial->n_lanes; i++) {
        windows_fini(&trial->lanes[i].windows);
        if (ok)
            MESSAGE_APPEND(trial->arena, reply, figures, trial->lanes[i].figure);
    }
    return ok;
}

double trial_effort(const struct trial *trial)
{
    static const double EFFORTS[] = {
        [FB__EFFORT__EFFORT_NORMAL] = 1,
        [FB__EFFORT__EFFORT_BRIEF] = 0.5,
        [FB__EFFORT__EFFORT_LONG] = 10,
    };
    return EFFORTS[trial->settings->effort];
}

void trial_condemn(struct trial *trial, struct lane *lane, const char *format, ...)
{
    if (lane->figure->failure)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *what = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *flow = flow_describe(lane->flow);
    fb__cell__init(lane->figure);
    lane->figure->failure = message_new(trial->arena, &fb__failure__descriptor);
    lane->figure->failure->kind = FB__FAILURE__KIND__CORRUPTION;
    lane->figure->failure->message = arena_printf(trial->arena, "%s: %s", flow, what);
}
