#include "report/fault_words.h"

#include <inttypes.h>

#include "model/cell.h"
#include "model/host_result.h"
#include "model/pasted_tests.h"
#include "report/text/text.h"

const char *fault_words_time(struct arena *arena, int64_t unix_ms)
{
    g_autofree char *time = text_time(unix_ms / 1000);
    return arena_printf(arena, "%.16s UTC", time);
}

const char *fault_words_component(struct arena *arena, const Fb__FindingDigest *finding,
                                  uint32_t gpus)
{
    const char *cause = cause_name(finding->cause);
    if (finding->n_switches)
        return arena_printf(arena, "%s on switch %s", cause, finding->subject);
    return arena_printf(arena, "%s%s%s", cause, gpus ? " on " : "", gpus_name(arena, gpus));
}

const char *fault_words_what(struct arena *arena, const Fb__Fault *fault)
{
    return fault_words_component(arena, fault->finding, fault_gpus(fault));
}

const char *fault_words_line(struct arena *arena, const Fb__Fault *fault, int64_t now_ms)
{
    return arena_printf(arena, "%s (%s%s), since %s", fault_words_what(arena, fault),
                        verdict_name(fault->finding->severity),
                        fault_state(fault, now_ms) == FAULT_ACKNOWLEDGED ? ", acknowledged" : "",
                        fault_words_time(arena, fault->opened_ms));
}

static void append_closing(struct arena *arena, const Fb__Fault *fault, GString *text)
{
    const Fb__Remark *closed = fault->closed;
    const char *when = fault_words_time(arena, closed->time_ms);
    if (*closed->by)
        g_string_append_printf(text, " Closed%s by %s at %s: %s",
                               fault->closing == FB__FAULT__CLOSING__AS_BUILT ? " as built" : "",
                               closed->by, when, closed->note);
    else
        g_string_append_printf(text, " Closed by run %" PRId64 " at %s: %s", fault->closed_run,
                               when, closed->note);
}

static void append_burn_in(struct arena *arena, const Fb__BurnIn *burn_in, GString *text)
{
    g_autofree char *soak = text_duration(burn_in->soak_s);
    g_string_append_printf(text, " A burn-in with a soak of %s %s in run %" PRId64 ", at %s.", soak,
                           burn_in->passed ? "passed" : "failed", burn_in->run,
                           fault_words_time(arena, burn_in->time_ms));
}

const char *fault_words_life(struct arena *arena, const Fb__Fault *fault, int64_t now_ms)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s", fault_is_open(fault) ? "Open since" : "Opened at",
                    fault_words_time(arena, fault->opened_ms));
    uint32_t returns = fault->times_opened - 1;
    if (returns)
        g_string_append_printf(text, "; it has come back %s since run %" PRId64,
                               returns == 1 ? "once" : arena_printf(arena, "%u times", returns),
                               fault->first_run);
    g_string_append_printf(text, "; last seen in run %" PRId64 ".", fault->last_run);
    if (fault->burn_in)
        append_burn_in(arena, fault->burn_in, text);
    const Fb__Remark *acknowledged = fault->acknowledged;
    if (!fault_is_open(fault))
        append_closing(arena, fault, text);
    else if (fault_state(fault, now_ms) == FAULT_ACKNOWLEDGED)
        g_string_append_printf(
            text, " Acknowledged by %s%s%.10s (%s).", acknowledged->by,
            acknowledged->until_ms ? " until " : "",
            acknowledged->until_ms ? fault_words_time(arena, acknowledged->until_ms - 1) : "",
            acknowledged->note);
    return arena_strdup(arena, text->str);
}

/* Returns an unmet requirement of a test that only another tool runs, or NULL. */
static const Fb__Requirement *find_pasted_need(const Fb__Fault *fault)
{
    for (size_t i = 0; i < fault->n_requirements; i++) {
        const Fb__Requirement *need = fault->requirements[i];
        if (!need->met && !catalogue_find(need->test) && pasted_tests_find(need->test))
            return need;
    }
    return NULL;
}

const char *fault_words_needs(struct arena *arena, const Fb__Fault *fault)
{
    if (fault->comes_and_goes)
        return arena_printf(arena, "'fleetbw faults close', %sbecause it is intermittent%s",
                            fault->component_slots ? "or another GPU that passes in its slot, "
                                                   : "",
                            fault_passed_burn_in(fault) ? ""
                            : fault->burn_in            ? "; repair it, and run another burn-in"
                                                        : "; first run a burn-in");
    if (fault->finding->cause == CAUSE_CONFIG_DRIFT && fault->finding->severity == VERDICT_WARN)
        return "the same setting as its cohort";
    if (fault->finding->cause == CAUSE_OTHER_MACHINE)
        return "a run that finds the host's own GPUs, or 'fleetbw faults close'";
    const Fb__Requirement *pasted = find_pasted_need(fault);
    if (pasted)
        return arena_printf(arena, "a new log of %s%s%s", pasted->test,
                            *pasted->workload ? " with " : "", pasted->workload);
    size_t tests = 0;
    uint32_t soak_s = 0, buffer_mib = 0;
    const char *first = NULL;
    bool gpudirect = false;
    for (size_t i = 0; i < fault->n_requirements; i++) {
        const Fb__Requirement *need = fault->requirements[i];
        if (need->met)
            continue;
        gpudirect |= need->gpudirect && !need->switch_rails;
        soak_s = MAX(soak_s, need->soak_s);
        buffer_mib = MAX(buffer_mib, need->buffer_mib);
        if (*need->test && !need->soak_s && !tests++)
            first = need->test;
    }
    g_autofree char *soak = text_duration(soak_s);
    g_autoptr(GString) text = g_string_new(first ? first : soak_s ? "" : "a run");
    if (tests > 1)
        g_string_append_printf(text, " and %zu more test%s", tests - 1, text_plural(tests - 1));
    if (soak_s)
        g_string_append_printf(text, "%sa soak of %s", first ? ", and " : "", soak);
    if (buffer_mib)
        g_string_append_printf(text, " with %u MiB buffers", buffer_mib);
    return arena_printf(arena, "%s on idle GPUs%s%s%s", text->str,
                        gpudirect ? ", by GPUDirect RDMA" : "",
                        fault->finding->n_switches    ? ", across switches"
                        : fault_needs_partners(fault) ? ", with a partner"
                                                      : "",
                        fault->policy ? ", under the policy" : "");
}

const char *fault_words_command(struct arena *arena, const Fb__Fault *fault)
{
    if (!fault_is_open(fault))
        return NULL;
    if (fault_passed_burn_in(fault))
        return arena_printf(arena, "fleetbw faults close %s --note 'what was done'", fault->id);
    g_autofree char *host = text_shell_word(fault->host);
    if (find_pasted_need(fault) && !fault->comes_and_goes)
        return arena_printf(arena, "fleetbw import FILE --host %s", host);
    const char *choice = fault->local                  ? "--local --host"
                         : fault_needs_partners(fault) ? "-i INVENTORY --limit"
                                                       : "-w";
    g_autofree char *model = text_shell_word(fault->simulated);
    bool simulated = (fault->local || fault->ssh) && *fault->simulated &&
                     !g_str_equal(fault->simulated, FACTS_ALIASED);
    return arena_printf(arena, "fleetbw verify %s %s%s%s%s", choice, host,
                        fault->ssh ? " --ssh" : "", simulated ? " --simulate " : "",
                        simulated ? model : "");
}

const char *fault_words_note(struct arena *arena, const Fb__Fault *fault, int64_t now_ms)
{
    return arena_printf(arena, "Fault %s. %s To close it: %s", fault->id,
                        fault_words_life(arena, fault, now_ms), fault_words_command(arena, fault));
}

const char *fault_words_event(const Fb__FaultEvent *event)
{
    static const char *const NAMES[] = {"new", "worse", "back", "closed", "acknowledged"};
    return NAMES[event->kind];
}
