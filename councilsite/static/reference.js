// Starts the API reference. Swagger UI would also send a form's empty fields, which the API refuses.

function withoutEmptyFields(request) {
  if (!(request.body instanceof FormData)) return request;
  for (const [name, value] of [...request.body]) {
    if (value !== "") continue;
    request.body.delete(name);
    delete request.form?.[name];
  }
  return request;
}

SwaggerUIBundle({
  ...JSON.parse(document.getElementById("swagger-settings").textContent),
  dom_id: "#swagger-ui",
  requestInterceptor: withoutEmptyFields,
});
