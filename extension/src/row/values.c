/*
 * Decoding a whole image, with the defaults of columns that were added since.
 */
#include "row/values.h"

#include "shared/damage.h"

void zvalues_decode(Relation rel, BlockNumber block, ZImage image, int natts, ZDeform *state,
                    ZValues row)
{
    ZAssert(image.data != NULL && natts <= RelationGetNumberOfAttributes(rel));
    TupleDesc desc = RelationGetDescr(rel);

    zdeform_start(state, image);
    if (block != InvalidBlockNumber)
        zdeform_distrust(state, rel->rd_rel->reltoastrelid);
    if (!zdeform_upto(state, desc, natts, row.values, row.nulls))
        zheap_damaged(rel, block, "the values of a row cannot be decoded");
    for (int i = state->natts; i < natts; i++)
        row.values[i] = getmissingattr(desc, i + 1, &row.nulls[i]);
}

ZValues zvalues_of(Relation rel, BlockNumber block, ZImage image)
{
    int natts = RelationGetNumberOfAttributes(rel);
    ZValues row = {palloc(natts * sizeof(Datum)), palloc(natts * sizeof(bool))};

    zvalues_decode(rel, block, image, natts, &(ZDeform){.context = CurrentMemoryContext}, row);
    return row;
}
