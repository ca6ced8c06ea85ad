/* The sign-off sheet, which opens an HTML or Markdown report when a policy has an order: the order
 * in words, and a row for each host with its decision, the reason and its serials.
 *
 * A host is accepted only if it was measured in full, met all of the order, and has no failing
 * fault still open. It is rejected only on evidence against it. Any other host is undecided. */
#pragma once

#include "model/digest.h"
#include "report/document.h"

struct report;
struct sign_off;
struct tally;

enum {
    /* Beyond this many rows, the remaining hosts are only named. Rejected hosts come first. */
    SIGN_OFF_ROWS_MAX = 4000
};

/* The report must outlive the result. */
struct sign_off *sign_off_create(const struct report *report);
void sign_off_destroy(struct sign_off *sheet);
/* Decides on one host, and copies what its row needs. If an earlier fault decides, it counts the
 * host in `tally`. */
void sign_off_add(struct sign_off *sheet, const Fb__HostDigest *host, struct tally *tally);
/* Adds the sheet, unless no host has an order. Text gets only the names of the hosts that an
 * earlier fault holds back, since their verdicts do not show that. */
void sign_off_add_section(struct document *document, const struct sign_off *sheet);
