"""How long discussions are kept, and which of a person's own are about to go."""

from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_http_methods

from councillib.views import SignedInRequest, page_for
from decisions import retention
from decisions.models import Retention
from decisions.models.retention import NOTICE
from decisions.retention_form import RetentionForm
from discussions import access
from discussions.access import Permission

PAGE_SIZE = 50


@require_http_methods(["GET", "HEAD", "POST"])
@page_for("is_active")
def show(request: SignedInRequest) -> HttpResponse:
    user, days = request.user, retention.days_kept()
    data = request.POST if request.method == "POST" else None
    if data is not None and not user.is_staff:
        raise PermissionDenied
    form = RetentionForm(data, instance=Retention.objects.first())
    if form.is_valid():
        form.apply(request)
        return redirect("decisions:retention")
    own = access.permitted(user, Permission.SEE_QUESTION).filter(owner=user)
    going = retention.notices().filter(discussion__in=own).select_related("discussion")
    context = {
        "days": days,
        "notice_days": NOTICE.days,
        "form": form if user.is_staff else None,
        "told": retention.notices().count() if user.is_staff else 0,
        "page": Paginator(going.order_by("goes_at", "pk"), PAGE_SIZE).get_page(
            request.GET.get("page")
        ),
    }
    return render(request, "decisions/retention.html", context)
