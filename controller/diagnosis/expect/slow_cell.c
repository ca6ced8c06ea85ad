#include "diagnosis/expect/slow_cell.h"

#include "model/shared_link.h"

/* Added to the margins where other guests of a rented machine lower the peak too. On healthy H100s
 * and H200s a one-way peak was 7 to 25% low for minutes on end, and at times 42%; a two-way peak
 * was 51% low. So half the rate only warns, unless the facts show a link that has narrowed or
 * slowed. */
static const struct thresholds GUEST_ALLOWANCE = {0.08, 0.45};

double slow_cell_deficit(const Fb__TestResult *result, double figure, double expected)
{
    return 1 - (result->lower_is_better ? expected / figure : figure / expected);
}

static enum verdict severity_of(double deficit, struct thresholds margins)
{
    return deficit >= margins.fail   ? VERDICT_FAIL
           : deficit >= margins.warn ? VERDICT_WARN
                                     : VERDICT_PASS;
}

bool slow_cell_compare(struct slow_cell *slow_cell, enum expectation_source source, double expected,
                       struct thresholds margins, bool weak)
{
    if (expected <= 0)
        return false;
    slow_cell->had_expectation |=
        source != EXPECTED_BY_SIBLINGS && !(source == EXPECTED_BY_COHORT && weak);
    if (slow_cell->shared_with_guests && source != EXPECTED_BY_POLICY)
        margins = (struct thresholds){margins.warn + GUEST_ALLOWANCE.warn,
                                      margins.fail + GUEST_ALLOWANCE.fail};
    const Fb__Cell *cell = slow_cell->cell;
    double deficit = slow_cell_deficit(slow_cell->result, cell->value, expected);
    enum verdict severity = severity_of(deficit, margins);
    if (severity == VERDICT_PASS)
        return false;
    /* A figure whose peak is right in either pass was disturbed, and cannot fail. */
    double peak = source == EXPECTED_BY_POLICY ? 0 : shared_link_peak(slow_cell->result, cell);
    enum verdict at_best = severity;
    if (peak > 0)
        at_best = MIN(at_best,
                      severity_of(slow_cell_deficit(slow_cell->result, peak, expected), margins));
    severity = MAX(at_best, VERDICT_WARN);
    /* At equal severity, prefer an expectation that even the peak falls short of. */
    bool firmer = severity == slow_cell->severity && slow_cell->erratic && at_best != VERDICT_PASS;
    if (severity <= slow_cell->severity && !firmer)
        return false;
    slow_cell->expected = expected;
    slow_cell->limit = slow_cell->result->lower_is_better ? expected / (1 - margins.warn)
                                                          : expected * (1 - margins.warn);
    slow_cell->source = source;
    slow_cell->pcie_route = NULL;
    slow_cell->deficit = deficit;
    slow_cell->severity = severity;
    slow_cell->erratic = at_best == VERDICT_PASS;
    slow_cell->weak = weak;
    return true;
}
