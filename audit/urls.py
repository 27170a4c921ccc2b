from django.urls import path

from audit import views

app_name = "audit"

urlpatterns = [
    path("", views.show, name="log"),
    path("log.csv", views.download, name="download"),
]
