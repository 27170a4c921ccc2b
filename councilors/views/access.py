from django.core.exceptions import PermissionDenied
from django.shortcuts import get_object_or_404

from councillib.views import SignedInRequest
from councilors import services
from councilors.models import Collection, Councilor


def visible(request: SignedInRequest, pk: int) -> Councilor:
    """Finds a councilor. Someone else's private one does not exist here, even for staff."""
    row = get_object_or_404(Councilor.objects.visible_to(request.user), pk=pk)
    return services.refresh([row])[0]


def editable(request: SignedInRequest, pk: int) -> Councilor:
    councilor = visible(request, pk)
    if not councilor.may_edit(request.user):
        raise PermissionDenied
    return councilor


def editable_collection(request: SignedInRequest, pk: int) -> Collection:
    collection: Collection = get_object_or_404(Collection.objects.visible_to(request.user), pk=pk)
    if not collection.may_edit(request.user):
        raise PermissionDenied
    return collection
